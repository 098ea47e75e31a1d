#include "explain/turn_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "history/conversations.hpp"
#include "support/time.hpp"
#include "transcript/reader.hpp"

namespace confab {
namespace {

Task<std::optional<Record>> read_one(Store& store, const Scope& conversation, RecordRange range) {
  range.limit = 1;
  const std::vector<StoredRecord> page = co_await store.read(conversation, range);
  co_return page.empty() ? std::nullopt : std::optional(decode_record(page.front()));
}

/// The first record of `turn` or a later one. Turn numbers rise with record numbers, so it is a binary search.
Task<Record> first_record_from(Store& store, const Scope& conversation, std::uint64_t turn, Record last) {
  Record found = std::move(last);
  for (Seq low = 1, high = found.seq; low < high;) {
    const Seq middle = std::midpoint(low, high);
    std::optional<Record> probe = co_await read_one(store, conversation, {.from = middle});
    if (probe && probe->turn < turn) {
      low = probe->seq + 1;
    } else {
      high = middle;
      if (probe) found = std::move(*probe);
    }
  }
  co_return found;
}

void take(TurnReport& report, const Record& record) {
  if (const auto* start = record.as<TurnStart>()) report.id = start->id;
  if (const auto* end = record.as<TurnEnd>()) report.end = *end;
  if (record.as<Parked>() != nullptr) report.is_parked = true;
  if (record.as<Resumed>() != nullptr) report.is_parked = false;
  if (record.as<Recovery>() != nullptr) ++report.recoveries;
  if (record.as<Retraction>() != nullptr) report.rolled_back = true;
  const auto* message = record.as<Message>();
  if (message == nullptr) return;
  if (message->role() == Role::user) report.message = message->text();
  for (const Part& part : message->parts()) {
    if (const auto* call = part.as<ToolCall>()) report.tools.push_back(call->name);
  }
}

Json as_json(const Call& call) {
  Json json{{"model", call.model}};
  if (!call.by.empty()) json["by"] = call.by;
  json.update({{"input_tokens", call.usage.input_tokens},
               {"cached_input_tokens", call.usage.cached_input_tokens},
               {"output_tokens", call.usage.output_tokens},
               {"reasoning_tokens", call.usage.reasoning_tokens},
               {"cost", call.cost ? Json(*call.cost) : Json()}});
  return json;
}

}  // namespace

Task<TurnReport> read_turn_report(Store& store, Scope conversation, std::optional<std::uint64_t> turn) {
  co_await require_conversation(store, conversation);
  std::optional<Record> last = co_await read_one(store, conversation, {.direction = Direction::backward});
  if (!last || last->turn == 0) throw Error(Errc::not_found, fmt::format("{} has no turn yet", describe(conversation)));
  TurnReport report{.turn = turn.value_or(last->turn)};
  if (report.turn > last->turn) {
    throw Error(Errc::not_found, fmt::format("there is no turn {}; the last is {}", report.turn, last->turn));
  }
  const Record first = co_await first_record_from(store, conversation, report.turn, std::move(*last));
  if (first.turn != report.turn || first.as<TurnStart>() == nullptr) {
    throw Error(Errc::not_found, fmt::format("turn {} has been erased", report.turn));
  }

  report.time = first.time;
  for (const Record& record : co_await read_turn(store, conversation, first.seq)) take(report, record);
  if (report.end && report.end->fill) {
    const Seq oldest = report.end->fill->fingerprint.first;
    if (const auto sent = co_await read_one(store, conversation, {.from = oldest, .to = oldest}))
      report.oldest_turn_sent = sent->turn;
  }
  co_return report;
}

Json as_json(const TurnReport& report) {
  const TurnEnd end = report.end.value_or(TurnEnd{});
  Json json{{"turn", report.turn}, {"time", format_time(report.time)}};
  if (report.id) json["id"] = *report.id;
  json.update({{"status", report.end ? to_string(end.status) : (report.is_parked ? "awaiting_approval" : "open")},
               {"rolled_back", report.rolled_back},
               {"recoveries", report.recoveries},
               {"model", end.model},
               {"why", end.why},
               {"tools", report.tools},
               {"changes", Json::array()},
               {"calls", Json::array()}});
  for (const Change& change : end.changes) json["changes"].push_back({{"by", change.by}, {"what", change.what}});
  for (const Call& call : end.calls) json["calls"].push_back(as_json(call));
  if (const std::optional<Fill>& fill = end.fill) {
    json["window"] = {{"size", fill->window},
                      {"system", fill->system},
                      {"tools", fill->tools},
                      {"summary", fill->summary},
                      {"history", fill->history},
                      {"current", fill->current},
                      {"messages", fill->fingerprint.count},
                      {"oldest_turn", report.oldest_turn_sent}};
    json["prefix_break"] = fill->prefix_break.empty() ? Json() : Json(fill->prefix_break);
  }
  if (end.error) {
    json["error"] = {
        {"code", to_string(end.error->code())}, {"message", end.error->what()}, {"retryable", end.error->retryable()}};
  }
  return json;
}

}  // namespace confab
