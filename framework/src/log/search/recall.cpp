#include "log/search/recall.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <tuple>
#include <utility>

#include "base/quick.hpp"
#include "log/search/hits.hpp"
#include "log/search/packer.hpp"
#include "log/search/passages.hpp"
#include "log/search/ranking.hpp"
#include "log/search/standing.hpp"

namespace confab {
namespace {

/// With fewer matches of use than this, the index is asked for more.
constexpr std::size_t enough_matches = 16;
constexpr std::size_t passage_bytes = 700;
/// The same "yes" may answer two questions, so a text this short is no copy of another.
constexpr std::size_t bytes_of_short_answer = 16;

/// For a question to get a little, more than that, and all of the budget.
constexpr Bar low_bar{0.15, -0.3};
constexpr Bar middle_bar{0.25, 0.5};
constexpr Bar high_bar{0.5, 1.5};
constexpr Bar bar_for_remark{0.45, 2};
/// The part of the budget that "a little" is, though the best hit may take more.
constexpr double a_little = 0.25;

/// The request holds an answer if a message in it states this much, and no other states more.
constexpr double stated_by_answer = 0.6;
/// What a hit must then state, of what that message does.
constexpr double stated_beside_answer = 0.75;
/// A reply repeats the words of a question even when it has no answer.
constexpr double trust_in_reply = 0.6;

/// Of the best score.
constexpr double least_score_for_much = 0.15;
constexpr double least_score_for_a_little = 0.5;

/// Which of the ranked messages are worth their bytes. It sees them all first.
class RecallGate {
 public:
  RecallGate(const Intent& intent, const Topic& topic, const Nearness* meaning)
      : is_question_(intent.kind == Intent::Kind::question),
        is_personal_(topic.teller.has_value()),
        chance_(meaning != nullptr ? chance_standing(*meaning) : 0) {}

  void see_in_view(const RankedCandidate& ranked) {
    const bool is_reply = ranked.candidate->message.role() != Role::user;
    stated_in_view_ = std::max(stated_in_view_, ranked.stated * (is_reply ? trust_in_reply : 1));
  }

  void see_new(const RankedCandidate& ranked) {
    best_score_ = std::max(best_score_, ranked.score);
    best_stated_ = std::max(best_stated_, ranked.stated);
    const auto way = [](double value, double from, double to) { return (value - from) / (to - from); };
    promise_ = std::max({promise_, way(ranked.covered, middle_bar.share, high_bar.share),
                         way(beyond_chance(ranked), middle_bar.beyond_chance, high_bar.beyond_chance)});
  }

  [[nodiscard]] double part_of_budget() const {
    return is_wide() ? std::lerp(a_little, 1, std::min(promise_, 1.0)) : a_little;
  }

  [[nodiscard]] bool admits(const RankedCandidate& ranked) const {
    if (is_wide()) return ranked.score >= least_score_for_much * best_score_;
    if (ranked.score < least_score_for_a_little * best_score_) return false;
    const bool is_very_near = beyond_chance(ranked) >= bar_for_remark.beyond_chance;
    if (is_answered()) return is_very_near || ranked.stated >= stated_beside_answer * stated_in_view_;
    if (!is_question_) return is_very_near || ranked.stated >= bar_for_remark.share;
    // A small model sets a paraphrase no further apart than chance does, and only the past can answer "what is my
    // job?".
    if (is_personal_ && ranked.candidate->nearest_piece) return true;
    return ranked.covered >= low_bar.share || beyond_chance(ranked) >= low_bar.beyond_chance;
  }

 private:
  /// Whether what is around the matches is wanted too. Else each hit must be relevant by itself.
  [[nodiscard]] bool is_wide() const { return is_question_ && promise_ > 0 && !is_answered(); }
  [[nodiscard]] bool is_answered() const { return stated_in_view_ >= std::max(stated_by_answer, best_stated_); }

  [[nodiscard]] double beyond_chance(const RankedCandidate& ranked) const {
    return ranked.candidate->nearest_piece ? ranked.candidate->nearness - chance_
                                           : -std::numeric_limits<double>::infinity();
  }

  bool is_question_;
  bool is_personal_;
  double chance_;
  /// How far the best has come from `middle_bar`, at 0, to `high_bar`, at 1.
  double promise_ = 0;
  double best_score_ = 0;
  double best_stated_ = 0;
  double stated_in_view_ = 0;
};

/// The first is cut to fit `max_bytes`. The others are whole, and end at `budget`.
std::vector<Hit> pack(const std::vector<RankedCandidate>& chosen, const Topic& topic, std::size_t budget,
                      std::size_t max_bytes) {
  Packer packer(budget);
  for (const RankedCandidate& ranked : chosen) {
    Hit hit =
        hit_of(*ranked.candidate, topic.words, packer.is_empty() ? std::min(passage_bytes, max_bytes) : passage_bytes);
    const bool may_repeat = ranked.is_nearby && hit.passage.text.size() <= bytes_of_short_answer;
    if (!packer.add(std::move(hit), may_repeat)) break;
  }
  return packer.take();
}

std::size_t bytes_in(const std::vector<Hit>& hits) {
  std::size_t bytes = 0;
  for (const Hit& hit : hits) bytes += hit.passage.text.size();
  return bytes;
}

Task<std::vector<Hit>> recall_messages(Store& store, const std::vector<Scope>& within, const Cue& cue,
                                       const Intent& intent, std::size_t max_bytes, SearchSetting setting) {
  const Topic topic = topic_of(intent.text, setting.now, intent.context);

  const auto is_in_view = [&cue](const Scope& conversation, const Message& message) {
    return conversation.bot.empty() || (cue.is_in_view && cue.is_in_view(conversation, message.seq()));
  };
  const MessageTest may_show = setting.may_show;
  // A fork's copies and a question that is asked every day would take the places of other matches.
  std::map<std::size_t, std::pair<Scope, Seq>> first_with_text;
  setting.may_show = [&](const Scope& conversation, const Message& message) -> Task<bool> {
    if (is_in_view(conversation, message) || (may_show && !co_await may_show(conversation, message))) co_return false;
    const std::pair place(conversation, message.seq());
    co_return first_with_text.try_emplace(std::hash<std::string_view>()(TextOf(message).view()), place).first->second ==
        place;
  };
  std::vector<Candidate> candidates = co_await find_candidates(store, within, topic, enough_matches, setting);
  // The index may lack the latest messages, and has none that a client sent along. They belong to no conversation here.
  for (const Message& message : cue.earlier) candidates.push_back({.message = message});
  const MessageTest may_lend = [&setting](const Scope& conversation, const Message& message) -> Task<bool> {
    co_return !conversation.bot.empty() && (!setting.may_lend || co_await setting.may_lend(conversation, message));
  };
  std::vector<RankedCandidate> ranked = co_await rank_candidates(candidates, topic, may_lend);
  // A list for people keeps neighbours behind their matches. A note is put in the order of time.
  for (RankedCandidate& one : ranked) one.score += std::exchange(one.held_back, 0);
  sort_by_score(ranked);

  RecallGate gate(intent, topic, setting.meaning);
  std::vector<RankedCandidate> chosen;
  for (const RankedCandidate& one : ranked) {
    const auto& [conversation, message] = std::tie(one.candidate->conversation, one.candidate->message);
    if (is_in_view(conversation, message)) {
      // What a follow-up follows has all its words, and not its answer. Nor does a message answer itself.
      if (intent.context.empty() && TextOf(message).view() != cue.message) gate.see_in_view(one);
    } else if (!may_show || co_await may_show(conversation, message)) {
      gate.see_new(one);
      chosen.push_back(one);
    }
  }
  std::erase_if(chosen, [&gate](const RankedCandidate& one) { return !gate.admits(one); });
  const auto budget = static_cast<std::size_t>(gate.part_of_budget() * static_cast<double>(max_bytes));
  co_return pack(chosen, topic, std::min(budget, max_bytes), max_bytes);
}

}  // namespace

Task<std::vector<Hit>> recall(Store& store, std::vector<Scope> within, std::vector<Scope> texts, const Cue& cue,
                              const Intent& intent, std::size_t max_bytes, SearchSetting setting) {
  if (intent.kind == Intent::Kind::nothing || max_bytes == 0) co_return std::vector<Hit>();
  std::vector<Hit> hits = co_await recall_messages(store, within, cue, intent, max_bytes, setting);
  if (texts.empty()) co_return hits;

  const Topic topic = topic_in_documents(intent, PassagesOf::the_past);
  const PassageCandidates found =
      co_await look_in_sent_files(store, within, std::move(texts), topic, Match::any, 1, setting);
  const std::size_t kept = hits.empty() ? 0 : std::max(hits.front().passage.text.size(), max_bytes / 2);
  const std::vector<Hit> passages = relevant_passages(found, topic, cue, intent, PassagesOf::the_past, setting.meaning,
                                                      max_bytes - std::min(kept, bytes_in(hits)));
  while (!hits.empty() && bytes_in(hits) + bytes_in(passages) > max_bytes) hits.pop_back();
  hits.insert(hits.end(), passages.begin(), passages.end());
  co_return hits;
}

}  // namespace confab
