#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <string>

/// Stored messages that a channel has yet to take into their chat's queue. An entry is written in the append of its
/// message, by any node, and only points to it.
namespace confab {

struct OutboxEntry {
  Scope conversation;
  Seq message = 0;
  /// That of the message, which tells it from one of a later conversation with the same id.
  Time time;
};

/// Of the bot's state. One conversation's entries are in their order.
std::string outbox_prefix(const std::string& channel);
StateWrite put_in_outbox(const std::string& channel, const OutboxEntry& entry);
OutboxEntry decode_outbox_entry(const std::string& bot, const StateEntry& stored);

}  // namespace confab
