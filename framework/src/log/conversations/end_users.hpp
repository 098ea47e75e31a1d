#pragma once

#include <string>

#include "log/transcript/checkpoint.hpp"

/// One key of a server may stand for many people, whom its client names. Each has a memory of their own.
namespace confab {

/// `Checkpoint::end_user`, or empty; for a file's text, `end_user_of_text`.
Task<std::string> end_user_of(Store& store, const Scope& conversation);

/// Whom a turn is for that has these `settings`, or none, and has brought its conversation to `checkpoint`.
std::string end_user_of_turn(const Checkpoint& checkpoint, const TurnSettings* settings);

/// The first release kept those names only with its responses. This puts them into a checkpoint that it wrote.
Task<> recover_end_user(Store& store, const Scope& conversation, Checkpoint& checkpoint);

/// A word that the index holds for each message of that end user's conversations; empty for none.
std::string marker_of(const std::string& end_user);

}  // namespace confab
