#include "log/search/candidates.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "log/conversations/file_scopes.hpp"
#include "log/search/date_words.hpp"
#include "log/search/standing.hpp"
#include "log/transcript/record.hpp"

namespace confab {
namespace {

constexpr std::size_t least_matches = 48;
/// The others get only the message on each side, which is most of the gain for less than half of the reading.
constexpr std::size_t matches_with_full_reach = 16;
constexpr std::size_t most_matches_tried = 4096;
/// One long document that may not be shown must not be read through on every turn.
constexpr std::size_t most_passages_tried = 192;
/// Of those that may not be shown. They still lend their words, or tell that the answer is known.
constexpr std::size_t most_unshown_matches = 8;
/// For a query with a date, so many of the best from about then are tried, and so many added in all.
constexpr std::size_t matches_tried_for_date = 24;
constexpr std::size_t matches_added_for_date = 16;
constexpr std::size_t matches_by_meaning = 32;
constexpr double least_standing_of_match = 0.7;
/// Messages this close are read as one range. A wider gap holds tool results or undone turns.
constexpr Seq widest_gap_read = 8;

std::optional<Message> decode_message(const StoredRecord& stored) {
  const Record record = decode_record(stored);
  const auto* message = record.as<Message>();
  return message != nullptr ? std::optional(*message) : std::nullopt;
}

class Gatherer {
 public:
  Gatherer(Store& store, SearchIndex& index, const SearchSetting& setting)
      : store_(store), index_(index), setting_(setting) {}

  Task<> add_by_words(const std::vector<Scope>& within, const Topic& topic, std::size_t limit) {
    const std::size_t count = std::max(limit, least_matches);
    SearchIndex::Lookup lookup{within, topic.words, setting_.marker, count, neighbour_reach};
    for (;; lookup.limit = widened(lookup.limit)) {
      const bool is_all = co_await add_matches(lookup, count, {}) || widened(lookup.limit) == lookup.limit;
      if (is_all || taken_ >= limit || (setting_.is_for_passages && lookup.limit >= most_passages_tried)) co_return;
    }
  }

  /// For "what did we talk about last week?". Returns whether anything was said then.
  Task<bool> add_by_date_alone(const std::vector<Scope>& within, const Topic& topic) {
    const std::vector<std::string> days = words_within(topic.periods, setting_.marker, max_query_words);
    if (days.empty() || std::ranges::any_of(topic.terms, [](const Term& term) { return term.telling >= 1; }))
      co_return false;
    co_await add_matches({within, days, "", least_matches, neighbour_reach}, least_matches, topic.periods);
    co_return taken_ > 0;
  }

  /// However many better matches other times have.
  Task<> add_by_words_and_date(const std::vector<Scope>& within, const Topic& topic) {
    const std::size_t most = taken_ + matches_added_for_date;
    for (const std::string& month : words_around(topic.periods, setting_.marker)) {
      if (taken_ < most)
        co_await add_matches({within, topic.words, month, matches_tried_for_date, neighbour_reach}, most,
                             topic.periods);
    }
  }

  Task<> add_by_meaning(const Nearness& meaning) {
    std::size_t taken = 0;
    for (const Nearness::Near& near : meaning.nearest) {
      if (taken == matches_by_meaning || standing_of(near.cosine, meaning) < least_standing_of_match) break;
      // The index knows whether it still stands.
      const SearchIndex::Found found{{near.conversation, near.seq},
                                     co_await index_.around(near.conversation, near.seq, neighbour_reach)};
      if (found.around.empty()) continue;
      const std::vector<SearchIndex::Found> one{found};
      const std::optional<Message> message = (co_await read_matches(one)).front();
      if (!message) continue;
      const bool is_shown = co_await may_show(near.conversation, *message);
      if (is_shown || ++unshown_ <= 2 * most_unshown_matches)
        want(found, *message, neighbour_reach).nearest_piece = near.from;
      if (is_shown) ++taken;
    }
  }

  Task<std::vector<Candidate>> finish() {
    co_await read_neighbours();
    std::vector<Candidate> candidates;
    for (const auto& [conversation, messages] : wanted_) {
      Seq last = 0;
      for (const auto& [seq, wanted] : messages) {
        if (!wanted.message) continue;
        const Message& message = *wanted.message;
        // One that only brought a file is in the index for that file's name.
        if (!has_words(message)) continue;
        candidates.push_back({.conversation = conversation,
                              .message = message,
                              .index_rank = wanted.index_rank,
                              .follows = last != 0 && wanted.previous == last,
                              .is_first = wanted.is_first,
                              .nearest_piece = wanted.nearest_piece,
                              .nearness = nearness_of(conversation, seq)});
        last = seq;
      }
    }
    co_return candidates;
  }

 private:
  struct Wanted {
    std::optional<Message> message;
    std::optional<std::size_t> index_rank;
    std::optional<std::size_t> nearest_piece;
    /// The number of the message just before it, or 0 if that is not wanted.
    Seq previous = 0;
    bool is_first = false;
  };

  /// Until there are `most` that may be shown, and only from about `periods`, if there are any. Returns whether the
  /// index has no others.
  Task<bool> add_matches(SearchIndex::Lookup lookup, std::size_t most, std::span<const Period> periods) {
    std::vector<SearchIndex::Found> found = co_await index_.look_up(lookup);
    const bool is_all = found.size() < lookup.limit;
    std::erase_if(found, [this](const SearchIndex::Found& one) {
      return is_file_scope(one.match.conversation) != setting_.is_for_passages ||
             !seen_.emplace(one.match.conversation, one.match.seq).second;
    });
    const std::vector<std::optional<Message>> messages = co_await read_matches(found);
    std::vector<Scope> conversations;
    conversations.reserve(found.size());
    for (const SearchIndex::Found& one : found) conversations.push_back(one.match.conversation);
    if (setting_.foresee) co_await setting_.foresee(std::move(conversations));
    for (std::size_t at = 0; at < found.size() && taken_ < most; ++at) {
      const std::optional<Message>& message = messages[at];
      if (!message || (!periods.empty() && closeness_to(periods, message->fields().time) == 0)) continue;
      const bool is_shown = co_await may_show(found[at].match.conversation, *message);
      if (is_shown || ++unshown_ <= most_unshown_matches)
        want(found[at], *message, periods.empty() && taken_ >= matches_with_full_reach ? 1 : neighbour_reach)
            .index_rank = taken_;
      if (is_shown) ++taken_;
    }
    co_return is_all;
  }

  /// Images would be held until the ranking ends.
  [[nodiscard]] std::optional<Message> text_of(const Scope& conversation, const StoredRecord& stored) const {
    std::optional<Message> message;
    try {
      message = decode_message(stored);
    } catch (const Error& error) {
      pass_over_damage(conversation, error, setting_.on_damage);
    }
    if (message && message->has<Image>()) return message->with_parts({Text{message->text()}});
    return message;
  }

  Task<bool> may_show(const Scope& conversation, const Message& message) const {
    try {
      co_return !setting_.may_show || co_await setting_.may_show(conversation, message);
    } catch (const Error& error) {
      pass_over_damage(conversation, error, setting_.on_damage);
    }
    co_return false;
  }

  [[nodiscard]] double nearness_of(const Scope& conversation, Seq seq) const {
    if (setting_.meaning == nullptr || !setting_.meaning->cosine_of) return 0;
    const std::optional<double> cosine = setting_.meaning->cosine_of(conversation, seq);
    return cosine ? standing_of(*cosine, *setting_.meaning) : 0;
  }

  Task<std::vector<std::optional<Message>>> read_matches(const std::vector<SearchIndex::Found>& found) {
    std::vector<RecordRead> reads;
    reads.reserve(found.size());
    for (const SearchIndex::Found& one : found)
      reads.push_back({one.match.conversation, {.from = one.match.seq, .to = one.match.seq, .limit = 1}});
    std::vector<std::optional<Message>> messages;
    if (reads.empty()) co_return messages;
    const auto pages = co_await read_each_undamaged(store_, reads, setting_.on_damage);
    for (std::size_t at = 0; at < pages.size(); ++at)
      messages.push_back(pages[at].empty() ? std::nullopt : text_of(reads[at].conversation, pages[at].front()));
    co_return messages;
  }

  Wanted& want(const SearchIndex::Found& found, const Message& message, std::size_t reach) {
    std::map<Seq, Wanted>& messages = wanted_[found.match.conversation];
    const auto before =
        static_cast<std::size_t>(std::ranges::find(found.around, found.match.seq) - found.around.begin());
    Seq previous = 0;
    for (std::size_t at = before - std::min(before, reach); at < found.around.size() && at <= before + reach; ++at) {
      Wanted& wanted = messages[found.around[at]];
      wanted.previous = std::max(wanted.previous, std::exchange(previous, found.around[at]));
      wanted.is_first = wanted.is_first || (at == 0 && before < neighbour_reach);
    }
    Wanted& match = messages[found.match.seq];
    match.message = message;
    return match;
  }

  Task<> read_neighbours() {
    std::vector<RecordRead> reads;
    for (const auto& [conversation, messages] : wanted_) {
      const std::size_t of_others = reads.size();
      for (const auto& [seq, wanted] : messages) {
        if (wanted.message) continue;
        if (reads.size() == of_others || seq - reads.back().range.to > widest_gap_read)
          reads.push_back({conversation, {.from = seq}});
        reads.back().range.to = seq;
      }
    }
    while (!reads.empty()) {
      const auto pages = co_await read_each_undamaged(store_, reads, setting_.on_damage);
      std::vector<RecordRead> unfinished;
      for (std::size_t at = 0; at < pages.size(); ++at) {
        std::map<Seq, Wanted>& messages = wanted_[reads[at].conversation];
        for (const StoredRecord& stored : pages[at]) {
          const auto wanted = messages.find(stored.seq);
          if (wanted != messages.end() && !wanted->second.message)
            wanted->second.message = text_of(reads[at].conversation, stored);
        }
        if (!pages[at].empty() && pages[at].back().seq < reads[at].range.to)
          unfinished.emplace_back(reads[at]).range.from = pages[at].back().seq + 1;
      }
      reads = std::move(unfinished);
    }
  }

  Store& store_;
  SearchIndex& index_;
  const SearchSetting& setting_;
  std::map<Scope, std::map<Seq, Wanted>> wanted_;
  std::set<std::pair<Scope, Seq>> seen_;
  std::size_t taken_ = 0;
  std::size_t unshown_ = 0;
};

}  // namespace

bool has_words(const Message& message) { return message.role() != Role::tool && message.has<Text>(); }

std::size_t widened(std::size_t count) { return std::max(count, std::min(4 * count, most_matches_tried)); }

Task<std::optional<Message>> read_indexed_message(Store& store, const Scope& conversation, Seq seq) {
  const std::vector<StoredRecord> stored = co_await store.read(conversation, {.from = seq, .to = seq, .limit = 1});
  co_return stored.empty() ? std::nullopt : decode_message(stored.front());
}

Task<std::vector<Candidate>> gather_candidates(Store& store, SearchIndex& index, const std::vector<Scope>& within,
                                               const Topic& topic, std::size_t limit, const SearchSetting& setting) {
  Gatherer gatherer(store, index, setting);
  if (co_await gatherer.add_by_date_alone(within, topic)) co_return co_await gatherer.finish();
  co_await gatherer.add_by_words(within, topic, limit);
  co_await gatherer.add_by_words_and_date(within, topic);
  if (setting.meaning != nullptr) co_await gatherer.add_by_meaning(*setting.meaning);
  co_return co_await gatherer.finish();
}

}  // namespace confab
