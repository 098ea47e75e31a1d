#include <boost/algorithm/string/classification.hpp>
#include <boost/algorithm/string/split.hpp>
#include <nlohmann/json.hpp>
#include <set>

#include "web/handlers.hpp"
#include "web/overseeing.hpp"
#include "web/request.hpp"

namespace confab::web {
namespace {

std::set<std::string> read_grouping(const serve::Call& call) {
  std::set<std::string> fields;
  boost::algorithm::split(fields, call.query("by").value_or("day"), boost::algorithm::is_any_of(","));
  for (const std::string& field : fields) {
    if (field != "day" && field != "user" && field != "model")
      throw bad_field("by", "must be day, user or model, or several of them with commas");
  }
  return fields;
}

Json first_word_as_json(const Figures& figures) {
  const std::optional<Duration> median = figures.first_word_within(0.5);
  const std::optional<Duration> most = figures.first_word_within(0.9);
  if (!median || !most) return {};
  std::int64_t count = 0;
  for (const auto& [time, turns] : figures.first_words) count += turns;
  return {{"count", count}, {"median_ms", median->count()}, {"p90_ms", most->count()}};
}

Json figures_as_json(const Figures& figures) {
  const Spending& spent = figures.spending;
  return {{"calls", spent.calls},
          {"input_tokens", spent.usage.input_tokens},
          {"cached_input_tokens", spent.usage.cached_input_tokens},
          {"output_tokens", spent.usage.output_tokens},
          {"cost", spent.cost ? Json(*spent.cost) : Json()},
          {"estimated_calls", spent.estimated_calls},
          {"estimated_cost", spent.estimate.cost ? Json(*spent.estimate.cost) : Json()},
          {"turns", figures.turns},
          {"failures", figures.failures},
          {"first_word", first_word_as_json(figures)}};
}

}  // namespace

Task<> get_figures(serve::Call& call) {
  const Door bot = co_await open_desk(call, {.action = "read", .detail = "figures", .only_reads = true});
  const auto days = static_cast<int>(read_number("days", call.query("days").value_or("30"), 1, 366));
  const std::set<std::string> by = read_grouping(call);
  const std::optional<std::string> model = call.query("model");
  std::optional<std::string> person = call.query("person");
  if (!person) person = call.query("user");
  if (person) person = bot.config().user(*person).name;
  const Time now = bot.environment().clock().now();
  const Time since = now - std::chrono::days(days - 1);

  DailyFigures groups;
  Figures total;
  const std::string today = day_of(now);
  for (const auto& [key, figures] : co_await bot.figures(since)) {
    if (key.day > today || (person && key.user != *person) || (model && key.model != *model)) continue;
    const auto part = [&by](const char* name, const std::string& value) { return by.contains(name) ? value : ""; };
    groups[{part("day", key.day), part("user", key.user), part("model", key.model)}].add(figures);
    total.add(figures);
  }
  Json result{{"from", day_of(since)}, {"to", today}, {"rows", Json::array()}, {"total", figures_as_json(total)}};
  for (const auto& [key, figures] : groups) {
    Json row = Json::object();
    if (by.contains("day")) row["day"] = key.day;
    if (by.contains("user")) row["user"] = key.user;
    if (by.contains("model")) row["model"] = key.model;
    row.update(figures_as_json(figures));
    result["rows"].push_back(std::move(row));
  }
  co_await call.respond(200, result);
}

}  // namespace confab::web
