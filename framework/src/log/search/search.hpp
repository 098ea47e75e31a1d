#pragma once

#include <confab/search.hpp>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "log/search/nearness.hpp"

namespace confab {

constexpr std::size_t max_query_bytes = 4096;
constexpr std::size_t max_hits = 1000;

using MessageTest = std::function<Task<bool>(const Scope& conversation, const Message& message)>;

struct SearchSetting {
  /// What "last week" in a query is counted from.
  Time now;
  /// Whether a message's words and meaning may count for the messages around it. Empty if all may.
  MessageTest may_lend;
  /// Whether it may be a hit. Empty if all may.
  MessageTest may_show;
  /// See `SearchIndex::Lookup`.
  std::string marker;
  /// Null if words alone count.
  const Nearness* meaning = nullptr;
  /// If false, what is indexed is searched, and the caller sees to the rest.
  bool catches_up = true;
};

struct ScoredHit {
  Hit hit;
  /// The share of the query, from 0 to 1 and with rare words counting more, that is in and around the message, times
  /// factors for its length, its date and its rank in the index.
  double score = 0;
  /// It has none of the query's words, and its excerpt starts with `(nearby)`.
  bool is_nearby = false;
};

/// Searches the standing messages of users and the assistant in `within`: each a bot, an owner or a conversation.
/// Best first, and at most `max_hits`. It first brings the store's index up to date there, which the first time means
/// reading all of it. A query without words finds nothing.
///
/// Throws `refused` if the store has no index, and `too_large` past `max_query_bytes`.
Task<std::vector<Hit>> search_history(Store& store, std::vector<Scope> within, SearchQuery query,
                                      SearchSetting setting);

/// `search_history` for `Match::any`, with the scores.
Task<std::vector<ScoredHit>> rank_history(Store& store, std::vector<Scope> within, std::string text, std::size_t limit,
                                          SearchSetting setting);

/// See `Archive::read_around`. None if no message with text stands at `seq`.
Task<std::vector<Message>> read_messages_around(Store& store, Scope conversation, Seq seq, std::size_t each_side);

/// The stretch of `text` that holds the most of a query's folded `words`.
std::string_view stretch_around(std::string_view text, const std::vector<std::string>& words);
/// `stretch`, which lies within `text`, on one line and with `…` where it was cut.
std::string excerpt_of(std::string_view text, std::string_view stretch);

}  // namespace confab
