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
  bool is_pinned = false;
};

/// Streams the conversations of a bot or an owner that have records, in order, reading only the end of each.
/// They have a `title` only if they were given one.
Task<> list_conversations(Store& store, Scope within, std::function<void(const ConversationInfo&)> visit);

/// The one that it was given, or the first line of the first message, or the name of its file. Else empty.
Task<std::string> read_title(Store& store, Scope conversation);
Task<ConversationInfo> read_heading(Store& store, Scope conversation);

struct ListCursor {
  /// Where the page before ended; empty for the first.
  std::string after;
};

struct ConversationPage {
  std::vector<ConversationInfo> conversations;
  std::optional<ListCursor> next;
};

/// The conversations of a bot or an owner, newest first; an owner's pinned ones come before the others. Once the index
/// is built (see backfill.hpp), the time that it takes does not grow with their number.
Task<ConversationPage> read_page(Store& store, Scope within, ListCursor cursor, std::size_t limit);
/// Likewise, those of a bot whose parked turn awaits a person's approval.
Task<ConversationPage> read_parked_page(Store& store, std::string bot, ListCursor cursor, std::size_t limit);

/// What its user changes of a conversation. What is not given stays.
struct Labels {
  /// Empty takes a given title away.
  std::optional<std::string> title;
  std::optional<bool> is_pinned;
};

/// Does not wait for a turn. Throws `not_found`; and `invalid_input` for a title that is no short line, or for one pin
/// too many.
Task<> write_labels(Environment& environment, Store& store, Scope conversation, Labels labels);

}  // namespace confab
