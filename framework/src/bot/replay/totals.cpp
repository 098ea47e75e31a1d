#include "bot/replay/totals.hpp"

namespace confab::replay {
namespace {

/// A plugin's reason may quote its message, and there may be any number of people.
constexpr std::size_t most_rows = 100;

void add_call(const Call& call, Time time, Totals& totals) {
  totals.all.add(call);
  totals.by_model[call.model].add(call);
  totals.by_day[day_of(time)].add(call);
  if (!call.by.empty()) totals.by_plugin[call.by].add(call);
}

void add_trouble(const Error& error, Trouble& trouble) {
  if (trouble.turns++ == 0) trouble.example = error.what();
}

void add_end(const TurnEnd& end, const RecordedTurn& turn, const std::string& user, Totals& totals) {
  for (const Call& call : end.calls) add_call(call, turn.time(), totals);
  if (end.error && end.error->refusal() == Refusal::budget) {
    add_trouble(*end.error, totals.over_budget);
    if (totals.over_budget_by_user.size() < most_rows || totals.over_budget_by_user.contains(user))
      ++totals.over_budget_by_user[user];
  } else if (end.error && turn.was_completed()) {
    add_trouble(*end.error, totals.broken);
  }
  if (end.error && end.calls.empty()) return;
  Choice choice = choice_in(end);
  if (totals.choices.size() >= most_rows && !totals.choices.contains(choice)) choice.why = "other reasons";
  Share& share = totals.choices[choice];
  ++share.turns;
  for (const Call& call : end.calls) share.spent.add(call);
}

}  // namespace

Choice choice_in(const TurnEnd& end) {
  if (end.why == "rehearsal answered" && !end.calls.empty()) return {"ended by a tool", end.calls.back().model};
  // That only says that the record has no verdict.
  return {end.why.substr(0, end.why.find("; the classifier failed")), end.model};
}

void add_record(const Record& record, const RecordedTurn& turn, const std::string& user, Totals& totals) {
  if (const auto* end = record.as<TurnEnd>()) add_end(*end, turn, user, totals);
  if (const auto* side = record.as<SideCall>()) add_call(side->call, turn.time(), totals);
  if (record.as<Summary>() != nullptr) ++totals.summaries;
  if (const auto* cut = record.as<Cut>()) {
    const std::string by = cut->limit.substr(0, cut->limit.find_first_of(":/"));
    ++totals.cuts[by == "model" ? "confab" : by];
  }
}

}  // namespace confab::replay
