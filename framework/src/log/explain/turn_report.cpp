#include "log/explain/turn_report.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <numeric>

#include "base/time.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/explain/spending.hpp"
#include "log/files/texts.hpp"
#include "log/files/uses.hpp"
#include "log/quotes/filling.hpp"
#include "log/transcript/reader.hpp"
#include "log/transcript/rollback.hpp"

namespace confab {
namespace {

Task<std::optional<Record>> read_one(Store& store, const Scope& conversation, RecordRange range) {
  range.limit = 1;
  const std::vector<StoredRecord> page = co_await store.read(conversation, range);
  co_return page.empty() ? std::nullopt : std::optional(decode_record(page.front()));
}

/// The first record of `turn` or a later one. Turn numbers rise with record numbers, and about evenly, so a few
/// guesses by proportion mostly find it. After those it is a binary search.
Task<Record> first_record_from(Store& store, const Scope& conversation, std::uint64_t turn, Record last) {
  Record found = std::move(last);
  std::uint64_t passed = 0;
  int guesses_left = 8;
  for (Seq low = 1, high = found.seq; low < high;) {
    Seq middle = std::midpoint(low, high);
    if (guesses_left > 0 && passed < turn && turn <= found.turn) {
      --guesses_left;
      const double share = (static_cast<double>(turn - passed) - 0.5) / static_cast<double>(found.turn - passed);
      const Seq span = std::min<Seq>(high - low, last_seq / 2);
      middle = low + std::min(span - 1, static_cast<Seq>(share * static_cast<double>(span)));
    }
    std::optional<Record> probe = co_await read_one(store, conversation, {.from = middle});
    if (probe && probe->turn < turn) {
      low = probe->seq + 1;
      passed = probe->turn;
    } else {
      high = middle;
      if (probe) found = std::move(*probe);
    }
  }
  co_return found;
}

/// The turn up to which the summary reached that a request from record `oldest` to record `end` began with, or 0.
Task<std::uint64_t> last_summarized_turn(Store& store, const Scope& conversation, Seq oldest, Seq end) {
  // A summary lies within the window that it opens, unless later cuts have moved that on.
  constexpr Seq reach = 1000;
  StandingReader reader(store, conversation, oldest > reach ? oldest - reach : 1, end);
  while (const std::optional<Record> record = co_await reader.next()) {
    const auto* summary = record->as<Summary>();
    if (summary == nullptr || summary->through >= oldest) continue;
    const auto last = co_await read_one(store, conversation, {.from = summary->through, .to = summary->through});
    co_return last ? last->turn : 0;
  }
  co_return 0;
}

void take(TurnReport& report, const Record& record) {
  if (const auto* start = record.as<TurnStart>()) report.id = start->id;
  if (const auto* end = record.as<TurnEnd>()) report.end = *end;
  if (record.as<Parked>() != nullptr) report.is_parked = true;
  if (record.as<Resumed>() != nullptr) report.is_parked = false;
  if (record.as<Recovery>() != nullptr) ++report.recoveries;
  const auto* message = record.as<Message>();
  if (message == nullptr) return;
  if (message->role() == Role::user || message->fields().by_operator) report.messages.push_back(message->text());
  for (const Part& part : message->parts()) {
    if (const auto* call = part.as<ToolCall>()) report.tools.push_back(call->name);
  }
}

Task<> name_source(Store& store, Scope text, Recalled& recalled) {
  for (const Message& passage : co_await read_passages(store, text, recalled.source.number, 1))
    recalled.place = place_of(passage);
  if (is_in_collection(text)) {
    if (const std::optional<TextFacts> facts = co_await read_text_facts(store, text)) recalled.file = facts->name;
    co_return;
  }
  const auto anywhere = [](const Scope&) -> Task<bool> { co_return true; };
  if (const std::optional<FileUse> use = co_await find_use(store, text, anywhere)) recalled.file = use->file.name;
}

Task<> add_files(TurnReport& report, Store& store, const Scope& conversation, std::vector<ShownFile> shown) {
  std::optional<Record> holder;
  for (const ShownFile& one : shown) {
    ReportedFile& file = report.files.emplace_back(ReportedFile{one});
    if (file.form == "image") continue;
    if (!holder || holder->seq != file.seq)
      holder = co_await read_one(store, conversation, {.from = file.seq, .to = file.seq});
    if (!holder || holder->as<Message>() == nullptr) continue;
    for (const Part& part : holder->as<Message>()->parts()) {
      if (const auto* brought = part.as<Attachment>(); brought != nullptr && brought->digest.starts_with(file.id))
        file.name = brought->name;
    }
  }
}

Task<> add_recalled(TurnReport& report, Store& store, const std::string& bot, Sources& sources, const Note& note) {
  for (const Quote& quote : note.quotes) {
    if (!quote.source.plugin.empty() || quote.form == Quote::Form::derived || quote.form == Quote::Form::place)
      continue;
    const std::string* whole = co_await sources.text_of(quote.source);
    Recalled& recalled = report.recalled.emplace_back(Recalled{quote.source});
    if (whole != nullptr && quote.from <= whole->size())
      recalled.text = quoted_as(Quote::Form::plain, std::string_view(*whole).substr(quote.from, quote.size));
    const Scope source{bot, quote.source.owner, quote.source.conversation};
    recalled.is_of_file = is_text_scope(source);
    if (recalled.is_of_file && recalled.text) co_await name_source(store, source, recalled);
  }
}

/// Those that plugins made in the background, from record `from` until the next turn.
Task<> add_later_calls(Store& store, const Scope& conversation, Seq from, std::vector<Call>& calls) {
  RecordReader records(store, conversation, {.from = from, .limit = 4});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    if (record.as<TurnStart>() != nullptr) co_return;
    if (const auto* later = record.as<SideCall>()) calls.push_back(later->call);
  }
}

Json call_as_json(const Call& call) {
  Json json{{"model", call.model}};
  if (!call.by.empty()) json["by"] = call.by;
  json.update({{"input_tokens", call.usage.input_tokens},
               {"cached_input_tokens", call.usage.cached_input_tokens},
               {"output_tokens", call.usage.output_tokens},
               {"reasoning_tokens", call.usage.reasoning_tokens},
               {"cost", call.cost ? Json(*call.cost) : Json()}});
  if (call.failed) json["failed"] = true;
  if (call.estimate) json["estimate"] = as_json(*call.estimate);
  return json;
}

}  // namespace

Task<Seq> last_record_before_turn(Store& store, Scope conversation, std::uint64_t turn) {
  std::optional<Record> last = co_await read_one(store, conversation, {.direction = Direction::backward});
  if (!last || last->turn < turn) co_return last_seq;
  co_return (co_await first_record_from(store, conversation, turn, std::move(*last))).seq - 1;
}

Task<TurnReport> read_turn_report(Store& store, Scope conversation, std::optional<std::uint64_t> turn,
                                  std::optional<Time> cutoff) {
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
  const std::vector<Record> records = co_await read_turn(store, conversation, first.seq);
  report.rolled_back = was_rolled_back(records);
  Sources sources(store, conversation.bot, {}, cutoff);
  for (const Record& record : records) {
    take(report, record);
    if (const auto* note = record.as<Note>()) co_await add_recalled(report, store, conversation.bot, sources, *note);
  }
  if (report.end) co_await add_files(report, store, conversation, take_shown_files(report.end->changes));
  for (const Record& record : records) {
    if (const auto* side = record.as<SideCall>(); side != nullptr && report.end)
      report.end->calls.push_back(side->call);
  }
  if (report.end) co_await add_later_calls(store, conversation, records.back().seq + 1, report.end->calls);
  if (report.end && report.end->fill) {
    const Seq oldest = report.end->fill->fingerprint.first;
    if (const auto sent = co_await read_one(store, conversation, {.from = oldest, .to = oldest}))
      report.oldest_turn_sent = sent->turn;
    if (report.end->fill->summary > 0)
      report.summarized_through = co_await last_summarized_turn(store, conversation, oldest, records.back().seq);
  }
  co_return report;
}

Json as_json(const TurnReport& report) {
  const TurnEnd end = report.end.value_or(TurnEnd{});
  Json json{{"turn", report.turn}, {"time", format_time(report.time)}};
  if (report.id) json["id"] = *report.id;
  if (report.messages.size() > 1) json["joined"] = report.messages.size() - 1;
  json.update({{"status", report.end ? to_string(end.status) : (report.is_parked ? "awaiting_approval" : "open")},
               {"rolled_back", report.rolled_back},
               {"recoveries", report.recoveries},
               {"model", end.model},
               {"why", end.why},
               {"tools", report.tools},
               {"changes", Json::array()},
               {"calls", Json::array()}});
  if (end.first_word) json["first_word_ms"] = end.first_word->count();
  for (const Change& change : end.changes) json["changes"].push_back({{"by", change.by}, {"what", change.what}});
  for (const Call& call : end.calls) json["calls"].push_back(call_as_json(call));
  for (const ReportedFile& file : report.files) {
    json["files"].push_back(
        {{"name", file.name}, {"id", file.id}, {"message", file.seq}, {"form", file.form}, {"tokens", file.tokens}});
  }
  for (const auto& [source, text, is_of_file, file, place] : report.recalled) {
    if (is_of_file) {
      json["passages"].push_back(
          {{"file", file}, {"place", place}, {"passage", source.number}, {"text", text ? Json(*text) : Json()}});
      continue;
    }
    json["recalled"].push_back({{"user", source.owner},
                                {"conversation", source.conversation},
                                {"message", source.number},
                                {"time", format_time(source.time)},
                                {"text", text ? Json(*text) : Json()}});
  }
  if (const std::optional<Fill>& fill = end.fill) {
    json["window"] = {{"size", fill->window},
                      {"system", fill->system},
                      {"tools", fill->tools},
                      {"summary", fill->summary},
                      {"history", fill->history},
                      {"current", fill->current},
                      {"messages", fill->fingerprint.count},
                      {"oldest_turn", report.oldest_turn_sent}};
    if (report.summarized_through > 0) json["window"]["summarized_through"] = report.summarized_through;
    json["prefix_break"] = fill->prefix_break.empty() ? Json() : Json(fill->prefix_break);
  }
  if (end.error) {
    json["error"] = {
        {"code", to_string(end.error->code())}, {"message", end.error->what()}, {"retryable", end.error->retryable()}};
  }
  return json;
}

}  // namespace confab
