#pragma once

#include <confab/search.hpp>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "log/search/damage.hpp"
#include "log/search/nearness.hpp"

namespace confab {

constexpr std::size_t max_query_bytes = 4096;
constexpr std::size_t max_hits = 1000;
constexpr std::size_t excerpt_bytes = 240;

using MessageTest = std::function<Task<bool>(const Scope& conversation, const Message& message)>;

struct SearchSetting {
  /// What "last week" in a query is counted from.
  Time now;
  /// Whether a message's words and meaning may count for the messages around it. Empty if all may.
  MessageTest may_lend;
  /// Whether it may be a hit. Empty if all may.
  MessageTest may_show;
  /// If set, it is told which conversations those two will be asked about, so that it can read what they need at once.
  std::function<Task<>(std::vector<Scope> conversations)> foresee;
  /// See `SearchIndex::Lookup`.
  std::string marker;
  /// Null if words alone count.
  const Nearness* meaning = nullptr;
  /// If false, what is indexed is searched, and the caller sees to the rest.
  bool catches_up = true;
  OnDamage on_damage = ignore_damage;

  /// Whether the files that were sent in a conversation may be found, and whether a passage of one may be a hit.
  std::function<Task<bool>(const Scope& conversation)> may_see;
  MessageTest may_show_passage;
  /// The text scopes of files that the caller has no need to find.
  std::set<Scope> spared_texts;
  /// It looks for passages in place of messages.
  bool is_for_passages = false;
};

/// Searches the standing messages of users and the assistant in `within`, each a bot, an owner or a conversation, and
/// the files that were sent there. Best first, and at most `max_hits`. It first brings the store's index up to date
/// there, which the first time means reading all of it. A query without words finds nothing.
///
/// Throws `refused` if the store has no index, and `too_large` past `max_query_bytes`.
Task<std::vector<Hit>> search_history(Store& store, std::vector<Scope> within, SearchQuery query,
                                      SearchSetting setting);

/// See `Archive::read_around`. None if no message with text stands at `seq`.
Task<std::vector<Message>> read_messages_around(Store& store, Scope conversation, Seq seq, std::size_t each_side);

/// The stretch of `text` that holds the most of a query's folded `words`. It has `max_bytes`, less what ending between
/// words takes, which is at most a quarter.
std::string_view stretch_around(std::string_view text, const std::vector<std::string>& words,
                                std::size_t max_bytes = excerpt_bytes);
/// `stretch`, which lies within `text`, on one line and with `…` where it was cut.
std::string excerpt_of(std::string_view text, std::string_view stretch);

}  // namespace confab
