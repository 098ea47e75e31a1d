#include "replay/findings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "console/printable.hpp"
#include "history/wording.hpp"

namespace confab::cli {
namespace {

using replay::Totals;
using ReplayRow = ReplayTable::value_type;

std::string change_between(double before, double after) {
  if (before == 0 || before == after) return "";
  return fmt::format("{:+.1f}%", 100 * (after - before) / before);
}

std::string share_of(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? "-" : fmt::format("{:.0f}%", 100 * static_cast<double>(part) / static_cast<double>(whole));
}

template <class Key, class Value>
std::set<Key> keys_of_both(const std::map<Key, Value>& one, const std::map<Key, Value>& other) {
  std::set<Key> keys;
  for (const auto* map : {&one, &other}) {
    for (const auto& entry : *map) keys.insert(entry.first);
  }
  return keys;
}

template <class Key, class Value>
Value value_or_zero(const std::map<Key, Value>& map, const Key& key) {
  const auto found = map.find(key);
  return found != map.end() ? found->second : Value();
}

ReplayTable table_of_totals(const replay::Report& report) {
  const Totals& before = report.before;
  const Totals& after = report.after;
  const Usage& was = before.all.usage;
  const Usage& is = after.all.usage;
  ReplayTable table{{"In all", "Before", "After", "Change"}};
  const auto add = [&table](std::string label, std::int64_t one, std::int64_t other) {
    table.push_back({std::move(label), grouped(one), grouped(other),
                     change_between(static_cast<double>(one), static_cast<double>(other))});
  };
  add("Calls", before.all.calls, after.all.calls);
  add("Input tokens", was.input_tokens, is.input_tokens);
  table.push_back({"  repeating a prefix", share_of(before.repeated_tokens, was.input_tokens),
                   share_of(after.repeated_tokens, is.input_tokens), ""});
  table.push_back({"  served from the cache", share_of(was.cached_input_tokens, was.input_tokens),
                   share_of(is.cached_input_tokens, is.input_tokens), ""});
  add("Output tokens", was.output_tokens, is.output_tokens);
  table.push_back({"Cost", format_cost(before.all.cost), format_cost(after.all.cost),
                   after.all.cost ? change_between(before.all.cost.value_or(0), *after.all.cost) : ""});
  for (const std::string& by : keys_of_both(before.cuts, after.cuts))
    add("Cuts by " + by, value_or_zero(before.cuts, by), value_or_zero(after.cuts, by));
  if (before.summaries + after.summaries > 0) add("Summaries", before.summaries, after.summaries);
  if (before.over_budget.turns + after.over_budget.turns > 0)
    add("Turns that a budget refuses", before.over_budget.turns, after.over_budget.turns);
  if (before.broken.turns + after.broken.turns > 0) add("Turns that now fail", before.broken.turns, after.broken.turns);
  return table;
}

ReplayTable table_of_spending(const char* title, const std::map<std::string, Spending>& before,
                              const std::map<std::string, Spending>& after) {
  ReplayTable table{{title, "Calls before", "after", "Input before", "after", "Cost before", "after"}};
  for (const std::string& name : keys_of_both(before, after)) {
    const Spending was = value_or_zero(before, name);
    const Spending is = value_or_zero(after, name);
    table.push_back({name, grouped(was.calls), grouped(is.calls), grouped(was.usage.input_tokens),
                     grouped(is.usage.input_tokens), format_cost(was.cost), format_cost(is.cost)});
  }
  return table;
}

ReplayTable table_of_choices(const replay::Report& report) {
  ReplayTable table{{"Chosen by", "Turns before", "after", "Cost before", "after"}};
  const auto turns_in = [&report](const replay::Share& share) {
    return share.turns == 0 ? "-" : fmt::format("{} ({})", grouped(share.turns), share_of(share.turns, report.turns));
  };
  for (const replay::Choice& choice : keys_of_both(report.before.choices, report.after.choices)) {
    const replay::Share was = value_or_zero(report.before.choices, choice);
    const replay::Share is = value_or_zero(report.after.choices, choice);
    table.push_back({choice.model.empty() ? choice.why : fmt::format("{}: {}", choice.why, choice.model), turns_in(was),
                     turns_in(is), format_cost(was.spent.cost), format_cost(is.spent.cost)});
  }
  return table;
}

void add_troubles(const std::string& file, const Totals& totals, std::vector<std::string>& remarks) {
  if (totals.over_budget.turns > 0) {
    std::vector<std::pair<std::string, std::int64_t>> people(totals.over_budget_by_user.begin(),
                                                             totals.over_budget_by_user.end());
    std::ranges::sort(people, {}, [](const auto& one) { return std::pair(-one.second, one.first); });
    std::vector<std::string> most;
    for (std::size_t at = 0; at < std::min<std::size_t>(people.size(), 5); ++at)
      most.push_back(fmt::format("{} of {}", grouped(people[at].second), people[at].first));
    remarks.push_back(fmt::format("With {}, a budget refuses {} ({}). The first is told: {}", file,
                                  counted(totals.over_budget.turns, "turn"), fmt::join(most, ", "),
                                  totals.over_budget.example));
  }
  if (totals.broken.turns > 0) {
    remarks.push_back(fmt::format("With {}, {} that had completed would not. The first ends with: {}", file,
                                  counted(totals.broken.turns, "turn"), totals.broken.example));
  }
}

void add_live_remarks(const ReplayFindings& findings, const replay::LiveResult& live,
                      std::vector<std::string>& remarks) {
  const auto whole = std::ranges::count(live.answers, std::string(), &replay::Answer::fault);
  remarks.push_back(fmt::format("Live: {} of {} got a new reply, in {}: {}.{}", whole,
                                counted(live.answers.size(), "turn"), counted(live.spent.calls, "call"),
                                describe(live.spent), live.met_cap ? " The cap stopped some calls." : ""));
  const auto failed = std::ranges::find_if(live.answers, [](const replay::Answer& one) { return !one.fault.empty(); });
  if (failed != live.answers.end()) remarks.push_back("The first without one: " + failed->fault);
  if (findings.judge.empty()) return;
  std::vector<std::string> counts;
  counts.reserve(all_verdicts.size());
  for (const replay::Verdict verdict : all_verdicts)
    counts.push_back(fmt::format("{} {}", words_for(verdict), count_verdicts(live, verdict)));
  remarks.push_back(fmt::format("Verdicts, model-labelled by {}: {}.", findings.judge, fmt::join(counts, ", ")));
}

std::size_t columns_in(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; });
}

std::string as_lines(ReplayTable table) {
  constexpr std::size_t widest_label = 60;
  std::vector<std::size_t> widths(table.front().size());
  for (ReplayRow& row : table) {
    row.front() = (row.front().starts_with(' ') ? "  " : "") + printable_line(row.front(), widest_label);
    for (std::size_t at = 0; at < row.size(); ++at) widths[at] = std::max(widths[at], columns_in(row[at]));
  }
  std::string text;
  for (const ReplayRow& row : table) {
    std::string line = row.front() + std::string(widths.front() - columns_in(row.front()), ' ');
    for (std::size_t at = 1; at < row.size(); ++at) line += fmt::format("  {:>{}}", row[at], widths[at]);
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

}  // namespace

std::string format_cost(const std::optional<double>& cost) {
  if (!cost) return "-";
  const int decimals = *cost > 0 ? 3 - static_cast<int>(std::floor(std::log10(*cost))) : 2;
  return fmt::format("{:.{}f}", *cost, std::clamp(decimals, 2, 6));
}

const char* words_for(replay::Verdict verdict) {
  constexpr std::array words{"new is better", "as good", "old is better", "unclear"};
  return words.at(static_cast<std::size_t>(verdict));
}

std::int64_t count_verdicts(const replay::LiveResult& live, replay::Verdict verdict) {
  return std::ranges::count_if(live.answers, [verdict](const replay::Answer& one) {
    return one.judgement && one.judgement->verdict == verdict;
  });
}

std::string replay_headline(const ReplayFindings& findings) {
  const replay::Report& report = findings.report;
  return fmt::format("{} in {}, from {} to {}. Before is {}, and after is {}.", counted(report.turns, "turn"),
                     counted(report.conversations, "conversation"), day_of(report.from), day_of(report.to),
                     findings.before, findings.after);
}

std::vector<ReplayTable> replay_tables(const ReplayFindings& findings) {
  const replay::Report& report = findings.report;
  std::vector<ReplayTable> tables{table_of_totals(report),
                                  table_of_spending("Model", report.before.by_model, report.after.by_model),
                                  table_of_spending("Plugin", report.before.by_plugin, report.after.by_plugin)};
  if (ReplayTable choices = table_of_choices(report); choices.size() > 2) tables.push_back(std::move(choices));
  std::erase_if(tables, [](const ReplayTable& table) { return table.size() == 1; });
  return tables;
}

std::vector<std::string> replay_remarks(const ReplayFindings& findings) {
  const replay::Report& report = findings.report;
  std::vector<std::string> remarks;
  if (const Spending& spent = report.recorded; spent.usage.input_tokens > 0) {
    remarks.push_back(fmt::format("On record: {}, {} input tokens, {} output tokens{}.", counted(spent.calls, "call"),
                                  grouped(spent.usage.input_tokens), grouped(spent.usage.output_tokens),
                                  spent.cost ? ", cost " + format_cost(spent.cost) : ""));
  }
  add_troubles(findings.before, report.before, remarks);
  add_troubles(findings.after, report.after, remarks);
  if (findings.live) add_live_remarks(findings, *findings.live, remarks);
  return remarks;
}

std::string replay_as_text(const ReplayFindings& findings) {
  constexpr std::size_t longest_line = 1000;
  if (findings.report.turns == 0) return "There are no turns to replay.\n";
  std::string text = printable_line(replay_headline(findings), longest_line) + '\n';
  for (ReplayTable& table : replay_tables(findings)) text += '\n' + as_lines(std::move(table));
  const std::vector<std::string> remarks = replay_remarks(findings);
  if (!remarks.empty()) text += '\n';
  for (const std::string& remark : remarks) text += printable_line(remark, longest_line) + '\n';
  text += "\nAssumed:\n";
  for (const std::string& sentence : findings.report.assumptions)
    text += fmt::format("- {}\n", printable_line(sentence, longest_line));
  if (!findings.page.empty()) text += fmt::format("\nThe page is {}.\n", printable_line(findings.page, longest_line));
  return text;
}

}  // namespace confab::cli
