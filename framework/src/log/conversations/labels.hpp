#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <string>

/// What a user says of a conversation, and when it was made. It is state, so it can change while a turn runs.
/// listing.hpp declares `write_labels`.
namespace confab {

/// All of the conversation's scope.
namespace label_keys {
inline const std::string title = "title";
inline const std::string pinned = "pinned";
/// When a fork was made, in milliseconds.
inline const std::string forked = "forked";
}  // namespace label_keys

/// From the value of `label_keys::forked`.
Time time_of_fork(const std::string& stored);
Task<bool> is_pinned(Store& store, Scope conversation);
/// Empty if it has none.
Task<std::string> read_chosen_title(Store& store, Scope conversation);

}  // namespace confab
