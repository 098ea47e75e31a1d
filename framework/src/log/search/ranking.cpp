#include "log/search/ranking.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <confab/text.hpp>
#include <tuple>

#include "log/search/wording.hpp"

namespace confab {
namespace {

// The weights were fitted as docs/performance.md describes. A word in a message's own statements counts 1.
constexpr double own_question_weight = 0.3;
/// By distance, from 1.
constexpr std::array<double, neighbour_reach> earlier_weights{0.4, 0.7, 0.2};
constexpr std::array<double, neighbour_reach> later_weights{0.8, 0.4, 0.2};
/// For a word of a question just before, and for the other words of that message.
constexpr double answered_weight = 3;
constexpr double beside_answered_weight = 0.5;
constexpr double sitting_weight = 0.2;
/// A word that weighs this much counts as half found.
constexpr double half_found = 1.2;
constexpr double rarity_power = 1.3;
/// For a match in which the index saw a form of a word that `stem_of` does not.
constexpr double least_share = 0.02;

constexpr double date_factor = 5;
constexpr double when_factor = 1.7;
constexpr double closing_question_factor = 0.8;
constexpr double index_best_factor = 1.7;
constexpr double length_power = 0.05;
/// Up to here a longer statement is likelier to tell something. Past it, it holds more words by chance.
constexpr double ample_bytes = 500;

constexpr std::chrono::hours longest_pause(1);
constexpr std::size_t read_bytes_of_match = std::size_t{512} << 10;
constexpr std::size_t read_bytes_of_neighbour = std::size_t{4} << 10;
/// How many of the best are compared with each other for like statements.
constexpr std::size_t compared_hits = 24;
/// Or the neighbours of the best match would fill a short list of hits.
constexpr std::size_t leading_matches = 5;

double strength_of(const Wording& wording) {
  return std::sqrt(ample_bytes / std::max(ample_bytes, static_cast<double>(wording.bytes)));
}

auto age_of(const RankedCandidate& ranked) {
  return std::pair(ranked.candidate->message.fields().time, ranked.candidate->message.seq());
}

class Ranker {
 public:
  Ranker(std::span<const Candidate> candidates, const Topic& topic) : candidates_(candidates), topic_(topic) {}

  /// Comes before `rank`.
  Task<> read(const MessageTest& may_lend) {
    for (std::size_t at = 0; at < candidates_.size(); ++at) {
      const Candidate& candidate = candidates_[at];
      const std::size_t bytes = candidate.index_rank ? read_bytes_of_match : read_bytes_of_neighbour;
      Reading reading{wording_of(shorten(candidate.message.text(), bytes), topic_)};
      reading.matches = candidate.index_rank || reading.wording.held().any();
      reading.lends = reading.matches;
      if (reading.matches && may_lend) reading.lends = co_await may_lend(candidate.conversation, candidate.message);
      if (starts_sitting(at)) sittings_.emplace_back();
      reading.sitting = sittings_.size() - 1;
      if (reading.lends) sittings_.back() |= reading.wording.held();
      readings_.push_back(reading);
    }
  }

  [[nodiscard]] std::vector<RankedCandidate> rank() const {
    const std::vector<double> shares = shares_of_stems();
    std::vector<double> scores(candidates_.size());
    for (std::size_t at = 0; at < scores.size(); ++at) scores[at] = share_found(at, shares) * prior_of(at);
    std::vector<RankedCandidate> ranked;
    for (std::size_t at = 0; at < scores.size(); ++at) {
      if (readings_[at].matches) ranked.push_back({&candidates_[at], scores[at]});
    }
    sort_by_score(ranked);
    // A query with a date asks what was so then.
    if (topic_.periods.empty()) put_newer_first(ranked);
    add_nearby(ranked, std::move(scores));
    sort_by_score(ranked);
    return ranked;
  }

 private:
  struct Reading {
    Wording wording;
    bool matches = false;
    bool lends = false;
    std::size_t sitting = 0;
  };

  static void sort_by_score(std::vector<RankedCandidate>& ranked) {
    std::ranges::sort(ranked, std::greater(), [](const RankedCandidate& one) {
      return std::tuple(one.score, !one.is_nearby, one.held_back, age_of(one), one.candidate);
    });
  }

  [[nodiscard]] std::size_t position_of(const RankedCandidate& ranked) const {
    return static_cast<std::size_t>(ranked.candidate - candidates_.data());
  }

  [[nodiscard]] bool starts_sitting(std::size_t at) const {
    if (at == 0 || candidates_[at].conversation != candidates_[at - 1].conversation) return true;
    return candidates_[at].message.fields().time - candidates_[at - 1].message.fields().time > longest_pause;
  }

  /// Rarer stems get more, and all add up to 1. An index gives no counts, but those among the candidates do as well.
  [[nodiscard]] std::vector<double> shares_of_stems() const {
    std::vector<double> shares;
    double total = 0;
    for (std::size_t stem = 0; stem < topic_.stems.size(); ++stem) {
      const auto holders = std::ranges::count_if(
          readings_, [stem](const Reading& reading) { return reading.wording.held().test(stem); });
      const double rarity = std::log(static_cast<double>(readings_.size() + 1) / (static_cast<double>(holders) + 0.5));
      shares.push_back(std::pow(rarity, rarity_power));
      total += shares.back();
    }
    for (double& share : shares) share /= total;
    return shares;
  }

  /// Even after a long pause.
  [[nodiscard]] bool follows_question(std::size_t at) const {
    return candidates_[at].follows && readings_[at - 1].lends && readings_[at - 1].wording.has_question;
  }

  /// Gives the position and the weight of each match that lends its words to the candidate `at`.
  template <class Visit>
  void visit_lenders(std::size_t at, Visit visit) const {
    const auto is_joined = [this](std::size_t later) {
      return later < candidates_.size() && candidates_[later].follows &&
             readings_[later].sitting == readings_[later - 1].sitting;
    };
    if (follows_question(at)) visit(at - 1, beside_answered_weight);
    for (std::size_t step = 0; step < neighbour_reach && is_joined(at - step); ++step) {
      if (readings_[at - step - 1].lends) visit(at - step - 1, earlier_weights.at(step));
    }
    for (std::size_t step = 0; step < neighbour_reach && is_joined(at + step + 1); ++step) {
      if (readings_[at + step + 1].lends) visit(at + step + 1, later_weights.at(step));
    }
  }

  /// How much of the topic is in and around a candidate, from 0 to 1.
  [[nodiscard]] double share_found(std::size_t at, std::span<const double> shares) const {
    std::array<double, max_query_words> weights{};
    const auto add = [&](const Stems& stems, double weight) {
      for (std::size_t stem = 0; stem < shares.size(); ++stem) weights.at(stem) += stems[stem] ? weight : 0;
    };
    const Wording& own = readings_[at].wording;
    add(own.stated, strength_of(own));
    add(own.asked & ~own.stated, own_question_weight * strength_of(own));
    add(sittings_[readings_[at].sitting], sitting_weight);
    visit_lenders(at, [&](std::size_t lender, double weight) {
      add(readings_[lender].wording.held(), weight * strength_of(readings_[lender].wording));
    });
    if (follows_question(at)) add(readings_[at - 1].wording.asked, answered_weight);
    double found = 0;
    for (std::size_t stem = 0; stem < shares.size(); ++stem) {
      found += shares[stem] * weights.at(stem) / (weights.at(stem) + half_found);
    }
    return candidates_[at].index_rank && own.held().none() ? std::max(found, least_share) : found;
  }

  [[nodiscard]] double prior_of(std::size_t at) const {
    const Candidate& candidate = candidates_[at];
    const Wording& wording = readings_[at].wording;
    const double length = std::clamp(static_cast<double>(wording.stated_bytes), 20.0, ample_bytes) / ample_bytes;
    // The index has seen how rare each word is in the whole store.
    const double standing = candidate.index_rank ? 5 / (5 + static_cast<double>(*candidate.index_rank)) : 0;
    return std::pow(length, length_power) * std::pow(index_best_factor, standing) *
           std::pow(date_factor, closeness_to(topic_.periods, candidate.message.fields().time)) *
           (wording.tells_when ? when_factor : 1) * (wording.ends_in_question ? closing_question_factor : 1);
  }

  [[nodiscard]] bool supersedes(const RankedCandidate& newer, const RankedCandidate& older) const {
    const Reading& reading = readings_[position_of(newer)];
    const Message& first = older.candidate->message;
    const Message& second = newer.candidate->message;
    return age_of(newer) > age_of(older) && reading.lends && reading.wording.stated.any() &&
           reading.wording.stated == readings_[position_of(older)].wording.stated && first.role() == second.role() &&
           first.fields().author == second.fields().author && are_worded_alike(first.text(), second.text());
  }

  /// Like statements trade places, and with them their scores.
  void put_newer_first(std::vector<RankedCandidate>& ranked) const {
    const std::size_t count = std::min(ranked.size(), compared_hits);
    for (std::size_t high = 0; high < count; ++high) {
      for (std::size_t low = high + 1; low < count; ++low) {
        if (supersedes(ranked[low], ranked[high])) std::swap(ranked[low].candidate, ranked[high].candidate);
      }
    }
  }

  /// One without any of the words comes after the best match that it stands near, and unless it answers a question,
  /// after the leading matches too.
  void add_nearby(std::vector<RankedCandidate>& ranked, std::vector<double> scores) const {
    if (ranked.empty()) return;
    const double last_leading = ranked[std::min(ranked.size(), leading_matches) - 1].score;
    for (const RankedCandidate& match : ranked) scores[position_of(match)] = match.score;
    for (std::size_t at = 0; at < scores.size(); ++at) {
      if (readings_[at].matches) continue;
      double ceiling = 0;
      visit_lenders(at, [&](std::size_t lender, double) { ceiling = std::max(ceiling, scores[lender]); });
      if (!follows_question(at)) ceiling = std::min(ceiling, last_leading);
      const double score = std::min(scores[at], ceiling);
      if (score > 0) ranked.push_back({&candidates_[at], score, true, scores[at] - score});
    }
  }

  std::span<const Candidate> candidates_;
  const Topic& topic_;
  /// One for each candidate.
  std::vector<Reading> readings_;
  /// The stems that each holds, as far as it was read.
  std::vector<Stems> sittings_;
};

}  // namespace

Task<std::vector<RankedCandidate>> rank_candidates(std::span<const Candidate> candidates, const Topic& topic,
                                                   const MessageTest& may_lend) {
  Ranker ranker(candidates, topic);
  co_await ranker.read(may_lend);
  co_return ranker.rank();
}

}  // namespace confab
