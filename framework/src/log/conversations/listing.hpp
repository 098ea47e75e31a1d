#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <functional>

namespace confab {

struct ConversationInfo {
  Scope scope;
  /// Its latest turn's number.
  std::uint64_t turns = 0;
  Time updated;
  bool has_open_turn = false;
  bool is_parked = false;

  /// The rest is known only to `read_heading` and `read_page`. One that is damaged is listed, so that it can be
  /// deleted.
  bool is_damaged = false;
  bool is_fork = false;
  std::string title;
};

/// Streams the conversations of a bot or an owner that have records, in order, reading only the end of each.
/// They have a `title` only if they were given one.
Task<> list_conversations(Store& store, Scope within, std::function<void(const ConversationInfo&)> visit);

/// The one that it was given, or the first line of the first message, or the name of its file. Else empty.
Task<std::string> read_title(Store& store, Scope conversation);
Task<ConversationInfo> read_heading(Store& store, Scope conversation);

/// Where a listing goes on: in the batch of the ids above `after`, behind the conversation that has `rank`.
struct ListCursor {
  std::string after;
  /// The batch's last id, once it has one, so that it stays the same while conversations come and go.
  std::string through;
  std::pair<std::int64_t, std::string> rank{std::numeric_limits<std::int64_t>::min(), ""};
};

struct ConversationPage {
  std::vector<ConversationInfo> conversations;
  std::optional<ListCursor> next;
};

/// An owner's conversations, newest first within each batch of 25,000.
Task<ConversationPage> read_page(Store& store, Scope owner, ListCursor cursor, std::size_t limit);

}  // namespace confab
