#include "replay/charts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <vector>

#include "base/time.hpp"
#include "console/printable.hpp"
#include "history/wording.hpp"

namespace confab::cli {
namespace {

constexpr const char* chart_legend =
    R"(<p class="legend"><span class="before"></span>Before <span class="after"></span>After</p>)";

struct ChartUnit {
  bool is_cost = false;

  [[nodiscard]] const char* name() const { return is_cost ? "Cost" : "Tokens"; }
  [[nodiscard]] double of(const Spending& spent) const {
    return is_cost ? spent.cost.value_or(0) : static_cast<double>(spent.usage.input_tokens + spent.usage.output_tokens);
  }
  [[nodiscard]] std::string words(double value) const {
    return is_cost ? format_cost(value) : grouped(static_cast<std::uint64_t>(value));
  }
};

struct ChartBar {
  const char* style;
  double value = 0;
  std::string words;
};
using ChartRows = std::vector<std::pair<std::string, std::vector<ChartBar>>>;

std::string bar_chart(const std::string& caption, const ChartRows& rows, std::string_view legend) {
  double longest = 1e-12;
  for (const auto& [label, bars] : rows) {
    for (const ChartBar& bar : bars) longest = std::max(longest, bar.value);
  }
  std::string html = fmt::format("<figure><figcaption>{}</figcaption>{}<dl>", as_html(caption), legend);
  for (const auto& [label, bars] : rows) {
    html += fmt::format("<dt>{}</dt>", as_html(label));
    for (const ChartBar& bar : bars) {
      html += fmt::format(R"(<dd><span class="{}" style="width:{:.1f}%"></span>{}</dd>)", bar.style,
                          65 * bar.value / longest, as_html(bar.words));
    }
  }
  return html + "</dl></figure>\n";
}

/// Before and after, by name.
using ChartPairs = std::map<std::string, std::pair<double, double>>;

ChartPairs pairs_of(const std::map<std::string, Spending>& before, const std::map<std::string, Spending>& after,
                    ChartUnit unit) {
  ChartPairs pairs;
  for (const auto& [name, spent] : before) pairs[name].first = unit.of(spent);
  for (const auto& [name, spent] : after) pairs[name].second = unit.of(spent);
  return pairs;
}

std::string chart_of_models(const replay::Report& report, ChartUnit unit) {
  ChartRows rows;
  const auto add = [&](const std::string& label, double before, double after) {
    rows.push_back(
        {label, {{"before", before, unit.words(before) + " before"}, {"after", after, unit.words(after) + " after"}}});
  };
  add("In all", unit.of(report.before.all), unit.of(report.after.all));
  const ChartPairs models = pairs_of(report.before.by_model, report.after.by_model, unit);
  for (const auto& [name, pair] : models) {
    if (models.size() > 1) add(name, pair.first, pair.second);
  }
  return bar_chart(fmt::format("{} by model", unit.name()), rows, chart_legend);
}

/// Running sums, so that days with no turns are flat and one line stays readable over years.
std::string chart_of_days(const replay::Report& report, ChartUnit unit) {
  const ChartPairs days = pairs_of(report.before.by_day, report.after.by_day, unit);
  if (days.size() < 2) return {};
  constexpr double width = 480;
  constexpr double height = 170;
  const double before = unit.of(report.before.all);
  const double after = unit.of(report.after.all);
  const double top = std::max({before, after, 1e-12});
  const auto day_number = [](const std::string& day) {
    return static_cast<double>(parse_time(day).value_or(Time()).time_since_epoch() / std::chrono::days(1));
  };
  const double first = day_number(days.begin()->first);
  const double span = day_number(days.rbegin()->first) + 1 - first;
  const auto line = [&](double std::pair<double, double>::* side) {
    std::string points;
    double sum = 0;
    for (const auto& [day, pair] : days) {
      for (const double end : {0.0, 1.0}) {
        sum += end * (pair.*side);
        points +=
            fmt::format("{:.1f},{:.1f} ", width * (day_number(day) + end - first) / span, height * (1 - sum / top));
      }
    }
    return points;
  };
  return fmt::format(
      R"(<figure><figcaption>{0} so far, by day</figcaption>{1}<svg viewBox="-2 -22 484 214" role="img" )"
      R"(aria-label="From {2} to {3}, it rises to {4} before, and to {5} after.">)"
      R"(<path class="axis" d="M0 0H480M0 170H480"/><polyline class="before" points="{6}"/>)"
      R"(<polyline class="after" points="{7}"/><text y="-7">{8}</text><text y="188">{2}</text>)"
      R"(<text x="480" y="188" text-anchor="end">{3}</text></svg></figure>)",
      unit.name(), chart_legend, as_html(days.begin()->first), as_html(days.rbegin()->first), unit.words(before),
      unit.words(after), line(&std::pair<double, double>::first), line(&std::pair<double, double>::second),
      unit.words(top));
}

}  // namespace

std::string as_html(std::string_view text) {
  std::string html;
  for (const char byte : printable(text)) {
    if (std::string_view(R"(&<>"')").find(byte) == std::string_view::npos) {
      html += byte;
    } else {
      html += fmt::format("&#{};", static_cast<int>(byte));
    }
  }
  return html;
}

std::string replay_charts(const ReplayFindings& findings) {
  const replay::Report& report = findings.report;
  const ChartUnit unit{report.before.all.cost.value_or(0) + report.after.all.cost.value_or(0) > 0};
  std::string html = chart_of_models(report, unit) + chart_of_days(report, unit);
  if (!findings.live || findings.judge.empty()) return html;
  ChartRows rows;
  for (const replay::Verdict verdict : all_verdicts) {
    const std::int64_t count = count_verdicts(*findings.live, verdict);
    rows.push_back({words_for(verdict), {{"neutral", static_cast<double>(count), counted(count, "turn")}}});
  }
  return html + bar_chart("Verdicts, model-labelled by " + findings.judge, rows, {});
}

}  // namespace confab::cli
