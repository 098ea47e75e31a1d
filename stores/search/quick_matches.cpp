#include "search/quick_matches.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <string_view>
#include <tuple>
#include <utility>

namespace confab::stores {
namespace {

/// For all words together, how many postings may be listed, and how many passed in looking for pairs, which is some
/// five times as fast.
constexpr double listed_postings = 8'000;
constexpr double paired_postings = 80'000;
/// What starting a query costs, in postings passed.
constexpr double postings_per_query = 2'000;
/// FTS5 can skip whole pages of postings, but within one it passes about so many.
constexpr double postings_per_skip = 600;
/// So many of a word's newest postings tell how common it is.
constexpr std::size_t sample_size = 128;
/// Beyond those asked for, so many of the likeliest entries are read and scored in full, up to so many bytes in all.
constexpr std::size_t spare_entries = 64;
constexpr std::size_t most_bytes_scored = std::size_t{1} << 20;

/// FTS5 takes half as long again to go backwards.
enum class Order : std::uint8_t { oldest_first, newest_first };

struct Term {
  std::string word;
  std::string stem;
  /// How many entries hold it. An estimate, unless all of them have been listed.
  double entries = 0;
  bool is_listed = true;
  double weight = 0;
};

struct Candidate {
  std::uint64_t id = 0;
  /// A bit for each term that it is known to hold.
  std::uint64_t terms = 0;
  double score = 0;
};

bool is_better(const Candidate& one, const Candidate& other) {
  return std::tie(one.score, one.id) > std::tie(other.score, other.id);
}

double ids_between(std::uint64_t first, std::uint64_t last) { return static_cast<double>(last - first + 1); }

class Matcher {
 public:
  Matcher(sqlite::Connection& connection, std::span<const Stretch> stretches, std::span<const std::string> words,
          std::size_t limit)
      : connection_(connection), stretches_(stretches), limit_(limit) {
    for (const std::string& word : words.first(std::min<std::size_t>(words.size(), 64))) {
      std::string stem = connection.stem(word);
      if (std::ranges::count(terms_, stem, &Term::stem) == 0) terms_.push_back({word, std::move(stem)});
    }
  }

  std::vector<std::uint64_t> run() {
    if (terms_.empty() || stretches_.empty()) return {};
    for (std::size_t term = 0; term < terms_.size(); ++term) list(term);
    weigh();
    list_pairs();
    merge_candidates();
    score_in_full();
    std::vector<std::uint64_t> ids(std::min(limit_, candidates_.size()));
    for (std::size_t at = 0; at < ids.size(); ++at) ids[at] = candidates_[at].id;
    return ids;
  }

 private:
  /// Visits the entries from `first` on that hold all of `words`, until `visit` returns false.
  template <class Visit>
  void scan(const Stretch& stretch, std::uint64_t first, std::vector<std::string> words, Visit visit,
            Order order = Order::newest_first) {
    words.insert(words.end(), stretch.required.begin(), stretch.required.end());
    const std::string expression = fmt::format("\"{}\"", fmt::join(words, "\" AND \""));
    sqlite::Statement found =
        connection_.kept(fmt::format("SELECT rowid FROM words WHERE words MATCH ? AND rowid BETWEEN ? AND ? {}",
                                     order == Order::newest_first ? "ORDER BY rowid DESC" : "ORDER BY rowid"));
    found.with(expression, first, stretch.last);
    while (found.next() && visit(found.number(0))) {
    }
  }

  static double extrapolated(const Stretch& stretch, std::size_t count, std::uint64_t reached) {
    return static_cast<double>(count) * ids_between(stretch.first, stretch.last) / ids_between(reached, stretch.last);
  }

  void list(std::size_t index) {
    Term& term = terms_[index];
    const double most = listed_postings / static_cast<double>(std::max<std::size_t>(terms_.size(), 3));
    for (const Stretch& stretch : stretches_) {
      std::size_t count = 0;
      double estimate = 0;
      scan(stretch, stretch.first, {term.word}, [&](std::uint64_t id) {
        candidates_.push_back({id, std::uint64_t{1} << index});
        ++count;
        if (count < std::max(sample_size, limit_) || extrapolated(stretch, count, id) <= most) return true;
        estimate = extrapolated(stretch, count, id);
        term.is_listed = false;
        return false;
      });
      term.entries += std::max(estimate, static_cast<double>(count));
    }
  }

  double count_entries(const Stretch& stretch) {
    if (stretch.required.empty()) return ids_between(stretch.first, stretch.last);
    std::size_t count = 0;
    std::uint64_t reached = stretch.last;
    scan(stretch, stretch.first, {}, [&](std::uint64_t id) {
      reached = id;
      return ++count < sample_size;
    });
    return count < sample_size ? static_cast<double>(count) : extrapolated(stretch, count, reached);
  }

  void weigh() {
    double words = 0;
    for (const Stretch& stretch : stretches_) {
      const double entries = count_entries(stretch);
      entries_ += entries;
      words += entries * stretch.mean_length;
    }
    if (entries_ > 0) mean_length_ = words / entries_;
    for (Term& term : terms_) {
      const double others = std::max(entries_ - term.entries, 0.0);
      term.weight = std::max(std::log((others + 0.5) / (term.entries + 0.5)), 1e-6);
    }
  }

  /// Where both words are listed, it is known where they meet. A word's few entries are scored in full anyway.
  [[nodiscard]] bool is_worth_pairing(const Term& rarer, const Term& commoner) const {
    return !(rarer.is_listed && commoner.is_listed) && rarer.entries > static_cast<double>(limit_) / 2;
  }

  void list_pairs() {
    std::vector<std::tuple<double, std::size_t, std::size_t>> pairs;
    for (std::size_t one = 0; one < terms_.size(); ++one) {
      for (std::size_t other = 0; other < terms_.size(); ++other) {
        const bool is_rarer = std::pair(terms_[one].entries, one) < std::pair(terms_[other].entries, other);
        if (is_rarer && is_worth_pairing(terms_[one], terms_[other]))
          pairs.emplace_back(terms_[one].weight + terms_[other].weight, one, other);
      }
    }
    std::ranges::sort(pairs, std::greater());
    double left = paired_postings;
    for (const auto& [weight, one, other] : pairs) {
      if (left < postings_per_query) return;
      const double rarer = terms_[one].entries;
      const double cost = rarer + std::min(terms_[other].entries, rarer * postings_per_skip);
      // Where two words meet very often, the newest places will do.
      const double meetings = rarer * terms_[other].entries / std::max(entries_, 1.0);
      const double share = std::min(1.0, left / cost);
      left -= postings_per_query + cost * std::min(share, static_cast<double>(sample_size) / meetings);
      const bool may_take_all = meetings * share < static_cast<double>(sample_size) / 2;
      for (const Stretch& stretch : stretches_) {
        if (!may_take_all || !list_pair(stretch, one, other, share, Order::oldest_first))
          list_pair(stretch, one, other, share, Order::newest_first);
      }
    }
  }

  /// In the newest `share` of the stretch. Where they meet more often than a sample holds, it returns false, and has
  /// listed only the newest, if any.
  bool list_pair(const Stretch& stretch, std::size_t one, std::size_t other, double share, Order order) {
    const std::uint64_t both = (std::uint64_t{1} << one) | (std::uint64_t{1} << other);
    const auto skipped = static_cast<std::uint64_t>(ids_between(stretch.first, stretch.last) * (1 - share));
    const std::size_t before = candidates_.size();
    const auto take = [&](std::uint64_t id) {
      candidates_.push_back({id, both});
      return candidates_.size() - before < sample_size;
    };
    scan(stretch, stretch.first + skipped, {terms_[one].word, terms_[other].word}, take, order);
    const bool is_all = candidates_.size() - before < sample_size;
    if (!is_all && order == Order::oldest_first) candidates_.resize(before);
    return is_all;
  }

  /// Leaves the likeliest, each once and best first.
  void merge_candidates() {
    std::ranges::sort(candidates_, {}, &Candidate::id);
    std::vector<Candidate> merged;
    for (const Candidate& candidate : candidates_) {
      if (merged.empty() || merged.back().id != candidate.id) merged.push_back({candidate.id});
      merged.back().terms |= candidate.terms;
    }
    for (Candidate& candidate : merged) {
      for (std::uint64_t left = candidate.terms; left != 0; left &= left - 1)
        candidate.score += terms_[std::countr_zero(left)].weight;
    }
    candidates_.resize(std::min(merged.size(), std::min(limit_, merged.size()) + spare_entries));
    std::ranges::partial_sort_copy(merged, candidates_, is_better);
  }

  void score_in_full() {
    sqlite::Statement entry = connection_.kept("SELECT c0 FROM words_content WHERE id = ?");
    std::size_t bytes = 0;
    for (Candidate& candidate : candidates_) {
      if (bytes >= most_bytes_scored || !entry.with(candidate.id).next()) continue;
      candidate.score = score_of(entry.view(0));
      bytes += entry.view(0).size();
    }
    std::ranges::sort(candidates_, is_better);
  }

  double score_of(std::string_view text) {
    constexpr double saturation = 1.2;
    constexpr double length_share = 0.75;
    std::vector<double> counts(terms_.size());
    double length = 0;
    // The last word names the conversation.
    for (std::size_t end = text.find(' '); end != std::string_view::npos; end = text.find(' ')) {
      if (const std::size_t term = term_of(text.substr(0, end)); term < counts.size()) ++counts[term];
      text.remove_prefix(end + 1);
      ++length;
    }
    const double damping = saturation * (1 - length_share + length_share * length / mean_length_);
    double score = 0;
    for (std::size_t term = 0; term < counts.size(); ++term)
      score += terms_[term].weight * counts[term] * (saturation + 1) / (counts[term] + damping);
    return score;
  }

  /// The number of terms if it is none of them.
  std::size_t term_of(std::string_view word) {
    // Stemming is slow, and changes at most the last two letters of what it leaves.
    const auto may_be = [word](const Term& term) {
      return word.starts_with(std::string_view(term.stem).substr(0, std::max<std::size_t>(term.stem.size(), 3) - 2));
    };
    if (std::ranges::none_of(terms_, may_be)) return terms_.size();
    return std::ranges::find(terms_, connection_.stem(word), &Term::stem) - terms_.begin();
  }

  sqlite::Connection& connection_;
  std::span<const Stretch> stretches_;
  std::size_t limit_;
  std::vector<Term> terms_;
  std::vector<Candidate> candidates_;
  double entries_ = 0;
  double mean_length_ = 1;
};

}  // namespace

std::vector<std::uint64_t> quick_matches(sqlite::Connection& connection, std::span<const Stretch> stretches,
                                         std::span<const std::string> words, std::size_t limit) {
  return Matcher(connection, stretches, words, limit).run();
}

}  // namespace confab::stores
