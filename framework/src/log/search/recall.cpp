#include "log/search/recall.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "log/search/hits.hpp"
#include "log/search/intent.hpp"
#include "log/search/ranking.hpp"
#include "log/search/standing.hpp"

namespace confab {
namespace {

/// With fewer matches of use than this, the index is asked for more.
constexpr std::size_t enough_matches = 16;
constexpr std::size_t passage_bytes = 700;

// Shares of the query, as in `RankedCandidate::covered`.
constexpr double covered_for_a_little = 0.15;
constexpr double covered_for_all = 0.27;
constexpr double stated_for_remark = 0.45;
/// The request holds an answer if a message in it states this much, and no other states more.
constexpr double stated_by_answer = 0.6;
/// A reply repeats the words of a question even when it has no answer.
constexpr double trust_in_reply = 0.6;

// Standings in meaning, beyond `chance_standing`.
constexpr double beyond_chance_for_a_little = -0.3;
constexpr double beyond_chance_for_all = 0.5;
constexpr double beyond_chance_for_remark = 2;

/// Of the best score.
constexpr double least_score_for_question = 0.15;
constexpr double least_score_for_a_little = 0.5;
/// "A little" is this part of `max_bytes`, though the best hit may take more.
constexpr std::size_t parts_of_budget = 4;

/// Which of the ranked messages are worth their bytes.
class RecallGate {
 public:
  RecallGate(Intent::Kind kind, const Nearness* meaning)
      : is_question_(kind == Intent::Kind::question),
        chance_(meaning != nullptr ? chance_standing(*meaning) : 0),
        has_meaning_(meaning != nullptr) {}

  void see_in_view(const RankedCandidate& ranked) {
    const bool is_reply = ranked.candidate->message.role() != Role::user;
    stated_in_view_ = std::max(stated_in_view_, ranked.stated * (is_reply ? trust_in_reply : 1));
  }

  void see_new(const RankedCandidate& ranked) {
    best_score_ = std::max(best_score_, ranked.score);
    best_stated_ = std::max(best_stated_, ranked.stated);
    is_wide_ = is_wide_ || reaches(ranked, ranked.covered >= covered_for_all, beyond_chance_for_all);
  }

  /// Whether the budget is there to be filled. Else each hit must be relevant by itself.
  [[nodiscard]] bool is_wide() const { return is_question_ && is_wide_ && !is_answered(); }

  [[nodiscard]] bool admits(const RankedCandidate& ranked) const {
    if (is_wide()) return ranked.score >= least_score_for_question * best_score_;
    if (ranked.score < least_score_for_a_little * best_score_) return false;
    if (is_answered()) return reaches(ranked, ranked.stated >= 0.75 * stated_in_view_, beyond_chance_for_remark);
    if (is_question_) return reaches(ranked, ranked.covered >= covered_for_a_little, beyond_chance_for_a_little);
    return reaches(ranked, ranked.stated >= stated_for_remark, beyond_chance_for_remark);
  }

 private:
  [[nodiscard]] bool is_answered() const { return stated_in_view_ >= std::max(stated_by_answer, best_stated_); }

  [[nodiscard]] bool reaches(const RankedCandidate& ranked, bool by_words, double beyond_chance) const {
    return by_words ||
           (has_meaning_ && ranked.candidate->nearest_piece && ranked.candidate->nearness >= chance_ + beyond_chance);
  }

  bool is_question_;
  double chance_;
  bool has_meaning_;
  bool is_wide_ = false;
  double best_score_ = 0;
  double best_stated_ = 0;
  double stated_in_view_ = 0;
};

/// The first is cut to fit `max_bytes`. The others are whole, and end at `budget`.
std::vector<Hit> pack(const std::vector<RankedCandidate>& chosen, const Topic& topic, std::size_t budget,
                      std::size_t max_bytes) {
  constexpr std::size_t most_misses = 4;
  std::vector<Hit> hits;
  std::set<std::string> texts;
  std::size_t used = 0;
  std::size_t misses = 0;
  for (const RankedCandidate& ranked : chosen) {
    Hit hit = hit_of(*ranked.candidate, topic.words, hits.empty() ? std::min(passage_bytes, max_bytes) : passage_bytes);
    if (hit.passage.text.empty() || !texts.insert(hit.passage.text).second) continue;
    if (!hits.empty() && used + hit.passage.text.size() > budget) {
      if (++misses == most_misses) break;
      continue;
    }
    used += hit.passage.text.size();
    hits.push_back(std::move(hit));
  }
  return hits;
}

}  // namespace

std::string query_for(const Cue& cue) {
  const Intent intent = intent_of(cue);
  return intent.context + intent.text;
}

Task<std::vector<Hit>> recall(Store& store, std::vector<Scope> within, const Cue& cue, std::size_t max_bytes,
                              SearchSetting setting) {
  const Intent intent = intent_of(cue);
  if (intent.kind == Intent::Kind::nothing || max_bytes == 0) co_return std::vector<Hit>();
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
    co_return first_with_text.try_emplace(std::hash<std::string>()(message.text()), place).first->second == place;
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

  RecallGate gate(intent.kind, setting.meaning);
  std::vector<RankedCandidate> chosen;
  for (const RankedCandidate& one : ranked) {
    const auto& [conversation, message] = std::tie(one.candidate->conversation, one.candidate->message);
    if (is_in_view(conversation, message)) {
      // What a follow-up follows has all its words, and not its answer. Nor does a message answer itself.
      if (intent.context.empty() && message.text() != cue.message) gate.see_in_view(one);
    } else if (!may_show || co_await may_show(conversation, message)) {
      gate.see_new(one);
      chosen.push_back(one);
    }
  }
  std::erase_if(chosen, [&gate](const RankedCandidate& one) { return !gate.admits(one); });
  co_return pack(chosen, topic, gate.is_wide() ? max_bytes : max_bytes / parts_of_budget, max_bytes);
}

}  // namespace confab
