#pragma once

#include "bot/service/door.hpp"

/// How words reach a chat that did not just ask for them. Any node may send; the one that runs the channel delivers.
namespace confab::channels {

struct Station;

/// For someone outside the chat who has settled a call of its parked turn: has the channel take that turn further,
/// unless another does so first, and tell the chat its outcome. Durable on return. It does nothing if the owner is no
/// chat of a channel.
Task<> deliver_parked_turn(const Door& bot, Scope conversation);

/// Moves the messages of the channel's outbox, of log/conversations/outbox.hpp, into their chats' queues.
Task<> empty_outbox(Station& station);

}  // namespace confab::channels
