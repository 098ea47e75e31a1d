#include "log/conversations/counts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/json_writer.hpp"

namespace confab {
namespace {

/// The nearest of eight steps in each doubling.
std::int64_t rounded_milliseconds(Duration time) {
  constexpr double steps = 8;
  const double doublings = std::log2(static_cast<double>(std::max<Duration::rep>(time.count(), 1)));
  return std::llround(std::exp2(std::round(doublings * steps) / steps));
}

bool is_counted(const TurnEnd& end) { return !end.model.empty() || end.status == Status::failed; }

}  // namespace

ModelCounts counts_of(const Call& call) {
  Counts counts{{"calls", call.failed ? 0 : 1},
                {"input_tokens", call.usage.input_tokens},
                {"cached_input_tokens", call.usage.cached_input_tokens},
                {"output_tokens", call.usage.output_tokens}};
  if (call.cost) counts.insert({{"priced", 1}, {"cost", std::llround(*call.cost * cost_units)}});
  if (call.estimate) counts["estimated"] = 1;
  if (const std::optional<double> cost = call.estimate.value_or(Estimate{}).cost)
    counts.insert({{"estimated_priced", 1}, {"estimated_cost", std::llround(*cost * cost_units)}});
  return {{call.model, std::move(counts)}};
}

ModelCounts counts_of(const TurnEnd& end) {
  if (!is_counted(end)) return {};
  Counts counts{{"turns", 1}, {"failures", end.status == Status::failed ? 1 : 0}};
  if (end.first_word) counts[fmt::format("{}{}", first_word_prefix, rounded_milliseconds(*end.first_word))] = 1;
  return {{end.model, std::move(counts)}};
}

bool has_counts(const Record& record) {
  const auto* end = record.as<TurnEnd>();
  if (end == nullptr) return record.as<Step>() != nullptr || record.as<SideCall>() != nullptr;
  return !end->calls.empty() || is_counted(*end);
}

void add_counts(ModelCounts& sum, const ModelCounts& more, std::int64_t times) {
  for (const auto& [model, added] : more) {
    Counts& counts = sum[model];
    for (const auto& [name, number] : added) {
      // An imported record may hold any number. Wrapping around keeps taking away the inverse of adding.
      std::int64_t& count = counts[name];
      count = static_cast<std::int64_t>(static_cast<std::uint64_t>(count) +
                                        static_cast<std::uint64_t>(times) * static_cast<std::uint64_t>(number));
      if (count == 0) counts.erase(name);
    }
    if (counts.empty()) sum.erase(model);
  }
}

ModelCounts decode_counts(const std::optional<std::string>& stored) {
  ModelCounts counts;
  const Json models = stored ? parse_json(*stored) : Json::object();
  for (const auto& model : models.items()) {
    for (const auto& count : model.value().items()) {
      if (count.value().is_number_integer()) counts[model.key()][count.key()] = count.value().get<std::int64_t>();
    }
  }
  return counts;
}

std::optional<std::string> encode_counts(const ModelCounts& counts) {
  if (counts.empty()) return std::nullopt;
  JsonWriter out;
  out.begin_object();
  for (const auto& [model, numbers] : counts) {
    out.key(model).begin_object();
    for (const auto& [name, number] : numbers) out.field(name, number);
    out.end_object();
  }
  return out.end_object().take();
}

Task<StateWrite> adding_counts(Store& store, Scope scope, std::string key, const ModelCounts& more) {
  std::optional<std::string> before = co_await store.read_state(scope, key);
  ModelCounts sum = decode_counts(before);
  add_counts(sum, more);
  co_return StateWrite{std::move(scope), std::move(key), encode_counts(sum), StateWrite::Expected{std::move(before)}};
}

}  // namespace confab
