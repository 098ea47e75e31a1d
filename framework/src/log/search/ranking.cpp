#include "log/search/ranking.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <confab/text.hpp>
#include <tuple>

#include "base/quick.hpp"
#include "log/search/wording.hpp"

namespace confab {
namespace {

// The weights were fitted as docs/performance.md describes. A word in a message's own statements counts 1.
constexpr double own_question_weight = 0.45;
/// By distance, from 1.
constexpr std::array<double, neighbour_reach> earlier_weights{0.2, 0.5, 0.16};
constexpr std::array<double, neighbour_reach> later_weights{0.32, 0.36, 0.12};
/// For a word of a question just before, and for the other words of that message.
constexpr double answered_weight = 2.4;
constexpr double beside_answered_weight = 0.25;
constexpr double sitting_weight = 0.08;
/// A word that weighs this much counts as half found.
constexpr double half_found = 1;
constexpr double rarity_power = 1.3;
/// What any candidate starts with, so that the factors can tell among those with few words or none.
constexpr double least_share = 0.13;

constexpr double covered_by_date = 0.3;
constexpr double date_factor = 2.9;
constexpr double when_factor = 1.6;
constexpr double other_teller_factor = 0.62;
constexpr double specific_factor = 1.18;
/// People open a talk with their news, or with what they came for.
constexpr double opening_factor = 1.13;
constexpr double closing_question_factor = 0.93;
constexpr double index_best_factor = 1.15;
constexpr double length_power = 0.02;
/// Up to here a longer statement is likelier to tell something. Past it, it holds more words by chance.
constexpr double ample_bytes = 500;

/// For each unit of `Candidate::nearness`: its own, and that of the messages around it.
constexpr double nearness_factor = 1.17;
constexpr double next_nearness_factor = 1.08;
constexpr double previous_nearness_factor = 1.055;
constexpr double second_previous_nearness_factor = 1.03;
constexpr double answered_nearness_factor = 1.05;
/// What a message gains merely by speaking to someone whom the query names.
constexpr double nearness_of_name = 1.2;

constexpr std::chrono::hours longest_pause(1);
/// Each further match gets half of what the one before got, down to the second of these.
constexpr std::size_t read_bytes_of_best_match = std::size_t{512} << 10;
constexpr std::size_t read_bytes_of_match = std::size_t{16} << 10;
constexpr std::size_t read_bytes_of_neighbour = std::size_t{1} << 10;
/// How many of the best are compared with each other for like statements.
constexpr std::size_t compared_hits = 24;
/// Or the neighbours of the best match would fill a short list of hits.
constexpr std::size_t leading_matches = 5;

std::size_t bytes_to_read(const Candidate& candidate) {
  if (!candidate.index_rank) return read_bytes_of_neighbour;
  return std::max(read_bytes_of_match, read_bytes_of_best_match >> std::min<std::size_t>(*candidate.index_rank, 16));
}

bool have_one_speaker(const Message& one, const Message& other) {
  return one.role() == other.role() && one.fields().author == other.fields().author;
}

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
      Reading reading{wording_of(shorten(TextOf(candidate.message).view(), bytes_to_read(candidate)), topic_)};
      reading.matches = candidate.index_rank || candidate.nearest_piece || reading.wording.held().any();
      const bool has_to_lend = reading.matches || candidate.nearness != 0;
      const bool is_allowed =
          has_to_lend && (!may_lend || co_await may_lend(candidate.conversation, candidate.message));
      reading.lends = reading.matches && is_allowed;
      reading.lends_nearness = is_allowed;
      if (starts_sitting(at)) sittings_.emplace_back();
      reading.sitting = sittings_.size() - 1;
      if (reading.lends) sittings_.back() |= reading.wording.held();
      readings_.push_back(reading);
    }
    find_names();
    for (std::size_t term = 0; term < topic_.terms.size(); ++term)
      subjects_[term] = !names_[term] && topic_.terms[term].telling >= 1;
  }

  [[nodiscard]] std::vector<RankedCandidate> rank() const {
    const std::vector<double> shares = shares_of_stems(false);
    std::vector<double> scores(candidates_.size());
    for (std::size_t at = 0; at < scores.size(); ++at)
      scores[at] = (least_share + share_found(at, shares)) * prior_of(at) * meaning_factor_of(at);
    std::vector<RankedCandidate> ranked;
    for (std::size_t at = 0; at < scores.size(); ++at) {
      if (readings_[at].matches) ranked.push_back({&candidates_[at], scores[at]});
    }
    sort_by_score(ranked);
    // A query with a date asks what was so then.
    if (topic_.periods.empty()) put_newer_first(ranked);
    add_nearby(ranked, scores);
    sort_by_score(ranked);
    const std::vector<double> telling_shares = shares_of_stems(true);
    for (RankedCandidate& one : ranked) measure_coverage(one, telling_shares);
    return ranked;
  }

 private:
  struct Reading {
    Wording wording;
    bool matches = false;
    bool lends = false;
    bool lends_nearness = false;
    std::size_t sitting = 0;
  };

  [[nodiscard]] std::size_t position_of(const RankedCandidate& ranked) const {
    return static_cast<std::size_t>(ranked.candidate - candidates_.data());
  }

  [[nodiscard]] bool starts_sitting(std::size_t at) const {
    if (at == 0 || candidates_[at].conversation != candidates_[at - 1].conversation) return true;
    return candidates_[at].message.fields().time - candidates_[at - 1].message.fields().time > longest_pause;
  }

  /// The only speaker who addresses another by that term, if that is how they mostly use it. An aside such as "my dog,
  /// Rex," looks the same, but a dog is not greeted.
  [[nodiscard]] const Message* addresser_by(std::size_t term) const {
    const Message* addresser = nullptr;
    std::size_t addresses = 0;
    bool greets = false;
    for (std::size_t at = 0; at < readings_.size(); ++at) {
      if (!readings_[at].lends || !readings_[at].wording.addressed.test(term)) continue;
      if (addresser != nullptr && !have_one_speaker(*addresser, candidates_[at].message)) return nullptr;
      addresser = &candidates_[at].message;
      greets = greets || readings_[at].wording.greeted.test(term);
      ++addresses;
    }
    if (!greets || addresses < 2) return nullptr;
    std::size_t uses = 0;
    for (std::size_t at = 0; at < readings_.size(); ++at) {
      if (readings_[at].wording.held().test(term) && have_one_speaker(*addresser, candidates_[at].message)) ++uses;
    }
    return 2 * addresses >= uses ? addresser : nullptr;
  }

  /// A question about Ana is answered by what she said, not by what was said to her.
  void find_names() {
    for (std::size_t term = 0; term < topic_.terms.size(); ++term) {
      const Message* addresser = addresser_by(term);
      if (addresser == nullptr) continue;
      const bool agrees = names_.none() || (listener_ != nullptr && have_one_speaker(*listener_, *addresser));
      listener_ = agrees ? addresser : nullptr;
      names_.set(term);
    }
    if (names_.count() < topic_.terms.size()) return;
    names_.reset();
    listener_ = nullptr;
  }

  /// Rarer stems get more, and all add up to 1. An index gives no counts, but those among the candidates do as well.
  [[nodiscard]] std::vector<double> shares_of_stems(bool by_telling) const {
    std::vector<double> shares;
    double total = 0;
    for (std::size_t stem = 0; stem < topic_.terms.size(); ++stem) {
      const auto holders = std::ranges::count_if(
          readings_, [stem](const Reading& reading) { return reading.wording.held().test(stem); });
      const double rarity = rarity_of(static_cast<std::size_t>(holders), readings_.size(), by_telling);
      const Term& term = topic_.terms[stem];
      const double worth = by_telling ? rarity * term.telling : std::pow(rarity, rarity_power);
      shares.push_back(names_[stem] ? 0 : worth * term.weight);
      total += shares.back();
    }
    for (double& share : shares) share /= total;
    return shares;
  }

  /// Even after a long pause.
  [[nodiscard]] bool follows_question(std::size_t at) const {
    return candidates_[at].follows && readings_[at - 1].lends && readings_[at - 1].wording.has_question;
  }

  /// Whether it follows the candidate before it within a sitting.
  [[nodiscard]] bool is_joined(std::size_t later) const {
    return later < candidates_.size() && candidates_[later].follows &&
           readings_[later].sitting == readings_[later - 1].sitting;
  }

  /// Gives the position and the weight of each match that lends its words to the candidate `at`.
  template <class Visit>
  void visit_lenders(std::size_t at, Visit visit) const {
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
    return found;
  }

  void measure_coverage(RankedCandidate& ranked, std::span<const double> shares) const {
    const std::size_t at = position_of(ranked);
    const Wording& own = readings_[at].wording;
    const Stems held = own.held() | (follows_question(at) ? readings_[at - 1].wording.held() : Stems());
    Stems around;
    visit_lenders(at, [&](std::size_t lender, double) { around |= readings_[lender].wording.held(); });
    ranked.covered = covered_by_date * closeness_to(topic_.periods, candidates_[at].message.fields().time);
    // Words like "make" and "good" only add to others.
    if (subjects_.any() && ((held | around) & subjects_).none()) return;
    for (std::size_t stem = 0; stem < shares.size(); ++stem) {
      if (own.stated[stem]) ranked.stated += shares[stem];
      if (held[stem] || around[stem]) ranked.covered += held[stem] ? shares[stem] : shares[stem] / 2;
    }
  }

  [[nodiscard]] double nearness_at(std::size_t at) const {
    const double nearness = candidates_[at].nearness;
    return nearness != 0 && (readings_[at].wording.held() & names_).any() ? nearness - nearness_of_name : nearness;
  }

  [[nodiscard]] double meaning_factor_of(std::size_t at) const {
    const auto lent = [this](std::size_t lender, double factor) {
      return readings_[lender].lends_nearness ? std::pow(factor, nearness_at(lender)) : 1;
    };
    double factor = std::pow(nearness_factor, nearness_at(at));
    if (is_joined(at + 1)) factor *= lent(at + 1, next_nearness_factor);
    if (!is_joined(at)) return factor;
    factor *= lent(at - 1, previous_nearness_factor);
    if (readings_[at - 1].wording.has_question) factor *= lent(at - 1, answered_nearness_factor);
    return is_joined(at - 1) ? factor * lent(at - 2, second_previous_nearness_factor) : factor;
  }

  [[nodiscard]] bool is_of_other_teller(const Message& message) const {
    if (topic_.teller) return message.role() != *topic_.teller;
    return listener_ != nullptr && have_one_speaker(*listener_, message);
  }

  [[nodiscard]] double prior_of(std::size_t at) const {
    const Candidate& candidate = candidates_[at];
    const Wording& wording = readings_[at].wording;
    const double length = std::clamp(static_cast<double>(wording.stated_bytes), 20.0, ample_bytes) / ample_bytes;
    // The index has seen how rare each word is in the whole store.
    const double standing = candidate.index_rank ? 5 / (5 + static_cast<double>(*candidate.index_rank)) : 0;
    const bool opens = candidate.is_first || (candidate.follows && starts_sitting(at));
    return std::pow(length, length_power) * std::pow(index_best_factor, standing) *
           std::pow(date_factor, closeness_to(topic_.periods, candidate.message.fields().time)) *
           (wording.tells_when ? when_factor : 1) * (wording.ends_in_question ? closing_question_factor : 1) *
           (wording.is_specific ? specific_factor : 1) * (opens ? opening_factor : 1) *
           (is_of_other_teller(candidate.message) ? other_teller_factor : 1);
  }

  [[nodiscard]] bool supersedes(const RankedCandidate& newer, const RankedCandidate& older) const {
    const Reading& reading = readings_[position_of(newer)];
    const Message& first = older.candidate->message;
    const Message& second = newer.candidate->message;
    return age_of(newer) > age_of(older) && reading.lends && reading.wording.stated.any() &&
           reading.wording.stated == readings_[position_of(older)].wording.stated && have_one_speaker(first, second) &&
           are_worded_alike(first.text(), second.text());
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

  /// One without any of the words comes after the best match, and unless it answers a question, after the leading
  /// matches too.
  void add_nearby(std::vector<RankedCandidate>& ranked, std::span<const double> scores) const {
    if (ranked.empty()) return;
    const double last_leading = ranked[std::min(ranked.size(), leading_matches) - 1].score;
    const double best = ranked.front().score;
    for (std::size_t at = 0; at < scores.size(); ++at) {
      if (readings_[at].matches) continue;
      bool has_lender = false;
      visit_lenders(at, [&has_lender](std::size_t, double) { has_lender = true; });
      const double score = std::min(scores[at], follows_question(at) ? best : last_leading);
      if (has_lender) ranked.push_back({&candidates_[at], score, true, scores[at] - score});
    }
  }

  std::span<const Candidate> candidates_;
  const Topic& topic_;
  /// One for each candidate.
  std::vector<Reading> readings_;
  /// The stems that each holds, as far as it was read.
  std::vector<Stems> sittings_;
  /// The terms that are names of speakers.
  Stems names_;
  /// The other terms, without light words.
  Stems subjects_;
  /// A message of the one who spoke to them, if they are all the other side.
  const Message* listener_ = nullptr;
};

}  // namespace

void sort_by_score(std::vector<RankedCandidate>& ranked) {
  std::ranges::sort(ranked, std::greater(), [](const RankedCandidate& one) {
    return std::tuple(one.score, !one.is_nearby, one.held_back, age_of(one), one.candidate);
  });
}

Task<std::vector<RankedCandidate>> rank_candidates(std::span<const Candidate> candidates, const Topic& topic,
                                                   const MessageTest& may_lend) {
  Ranker ranker(candidates, topic);
  co_await ranker.read(may_lend);
  co_return ranker.rank();
}

}  // namespace confab
