#pragma once

#include <memory>
#include <optional>

#include "web/markdown.hpp"
#include "web/request.hpp"

/// The events that tell a client of a turn. They go to a stream that has begun.
namespace confab::web {

/// Writes the turn's present state, and then each change until its end. Returns false if the client went first.
Task<bool> follow_turn(serve::Call& call, Markdown* markdown, std::shared_ptr<Progress> progress);

/// The same for the conversation's last turn, wherever it runs and even if it is over. If it ends without `done`, the
/// client is to ask again.
Task<> follow_last_turn(serve::Call& call, Markdown* markdown, Place place);

/// The outcome line's object with the turn's number, or null.
Json outcome_as_json(const serve::Call& call, std::optional<Outcome> outcome);
Task<> write_done(serve::Call& call, std::optional<Outcome> outcome);

}  // namespace confab::web
