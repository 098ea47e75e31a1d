#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "bot/chats/exchange.hpp"
#include "log/conversations/chat_index.hpp"

namespace confab::chats {

/// How a request's exchanges, of which the last awaits its answer, lie against one stored conversation.
struct Alignment {
  /// How the chat would go on there, the least wanted first.
  enum class Way : std::uint8_t {
    /// The conversation has gone on otherwise.
    fork,
    /// The client has a reply from a turn that is still ending.
    wait,
    append,
    /// The last turn gives way to the client's form of it.
    replace,
    /// The last turn awaits the request's tool results.
    resume,
    /// The last turn may be this very request's, whose server went down under it.
    retry,
  };

  /// Through which exchange it accounts for the request.
  [[nodiscard]] std::size_t reach() const { return end + (amends ? 1 : 0); }

  Scope conversation;
  Seq revision = 0;
  Way way = Way::append;
  /// It holds the exchanges from `begin` to just before `end`, as they were sent.
  std::size_t begin = 0;
  std::size_t end = 0;
  /// The record at which they begin, or else `next`; and whether any turn stands before that.
  Seq first = 0;
  bool has_older = false;
  /// The turn that follows them.
  std::optional<Exchange> next;
  /// `next` is an earlier form of exchange `end`, which has its answer.
  bool amends = false;
};

/// Supposes that the turn at `place` is exchange `at`, and sees how far that holds in both directions. Nothing if not
/// at all, or if more than `most_later` turns follow that one. It reads only as far back as the exchanges agree.
/// Unless `may_be_retry`, it gives `fork` in place of `retry`.
Task<std::optional<Alignment>> align(Store& store, std::span<const Exchange> sent, std::size_t at,
                                     ChatIndex::Place place, std::size_t most_later, bool may_be_retry);

}  // namespace confab::chats
