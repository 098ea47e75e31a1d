#pragma once

#include <confab/store.hpp>
#include <string>
#include <string_view>

/// The framework's keys in a store's keyed state. docs/formats/records.md gives their values.
namespace confab::keys {

/// Conversation scope, followed by a front end's own key: the number of an `Annex`, with which it is erased.
inline const std::string annex_prefix = "annex/";
/// Conversation scope, followed by a front end's own key. A fork does not copy these.
inline const std::string front_prefix = "front/";
/// Conversation scope, followed by the id of a fork that nobody asked for: the last record copied there.
inline const std::string automatic_fork_prefix = front_prefix + "fork/";
/// Conversation scope: `Checkpoint`.
inline const std::string checkpoint = "checkpoint";
/// Conversation scope: present while a fork or import is being written. Such a conversation counts as absent, and
/// whoever next writes under its name erases it first.
inline const std::string draft = "draft";
/// Conversation scope: present once it has been sent a copy of another conversation's message.
inline const std::string has_copies = "has_copies";
/// Conversation scope, followed by a message id: the number of its turn's first record.
inline const std::string id_prefix = "id/";
/// Conversation scope, followed by the digest of a chat log's first messages: the last record made from them.
inline const std::string imported_prefix = "imported/";
/// Conversation scope: the last record that a fork copied from its source.
inline const std::string inherited = "inherited";
/// Bot scope, followed by the JSON array `[owner, conversation]`: present while that conversation's last turn is
/// open. A parked turn has no mark, so that looking for open ones does not slow with the years.
inline const std::string open_prefix = "open/";
/// Bot scope: until when each model that has failed cools down.
inline const std::string cooldowns = "cooldowns";
/// Bot scope: when turns were last erased by `retention`. Absent while that is under way.
inline const std::string retention = "retention";
/// Bot scope: a random number, present while text that a server has erased may still be in the store's files.
inline const std::string scrub_due = "scrub_due";
/// Any scope, followed by the plugin's name, a slash and its own key.
inline const std::string plugin_prefix = "plugin/";
/// Followed by a provider's own key: handles that the log can rebuild. A fork does not copy them.
inline const std::string provider_prefix = "provider/";
/// Owner scope, followed by a day in UTC: what that owner's unstored turns spent, by model.
inline const std::string spent_prefix = "spent/";
/// Conversation scope: the records whose calls are in the owner's sums already, as pairs of first and last.
inline const std::string tallied = "tallied";
/// Conversation scope: how to pick up the generation that is under way, after a crash.
inline const std::string ticket = provider_prefix + "ticket";

/// Makes a message's id stand for the turn at record `start`; 0 is for a message that went aside.
inline StateWrite mark_id(const Scope& conversation, const std::string& id, Seq start) {
  return {conversation, id_prefix + id, std::to_string(start)};
}
StateWrite mark_open(const Scope& conversation);
StateWrite mark_closed(const Scope& conversation);
/// The conversation that a key under `open_prefix` names.
Scope open_conversation(const std::string& bot, std::string_view key);

}  // namespace confab::keys
