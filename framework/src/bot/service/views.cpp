#include "bot/service/history.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "log/conversations/backfill.hpp"
#include "log/conversations/retractions.hpp"
#include "log/explain/turn_report.hpp"
#include "log/quotes/filled_reader.hpp"
#include "log/quotes/turn_quotes.hpp"
#include "log/transcript/rollback.hpp"
#include "log/transcript/shown_turns.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {

Task<Seq> History::revision(Scope conversation) const {
  co_return co_await store_.revision(allowed(std::move(conversation)));
}

Task<std::optional<std::uint64_t>> History::open_turn(Scope conversation) const {
  co_return co_await open_turn_number(store_, allowed(std::move(conversation)));
}

Task<TurnView> History::view_of(Scope conversation, std::vector<Record> turn) const {
  TurnView view{.turn = turn.front().turn,
                .time = turn.front().time,
                .is_parked = parking_of(turn) != nullptr,
                .awaiting = awaited_calls(conversation, turn),
                .is_rolled_back = was_rolled_back(turn)};
  view.handoff = handoff_of(turn);
  if (const auto* start = turn.front().as<TurnStart>()) view.id = start->id;
  if (const auto* end = last_of<TurnEnd>(turn)) {
    view.ending = make_outcome(conversation, view.id, view.turn, *end, "");
    view.ending->files = files_for_user(turn);
    Spending spent;
    for (const Call& call : end->calls) spent.add(call);
    view.cost = spent.cost;
  }
  view.sources = quotes_in(turn).size();
  // Notes and summaries are not shown, so their sources need not be read.
  std::erase_if(turn, [](const Record& record) { return record.as<Message>() == nullptr; });
  Sources sources(store_, config_.name, person_of(), config_.expiry_cutoff(environment_.clock()));
  co_await fill_records(sources, conversation, turn, References::fill);
  for (const Record& record : turn) view.messages.push_back(*record.as<Message>());
  co_return view;
}

Task<TurnView> History::read_turn(const Progress& running) const {
  return view_of(allowed(running.conversation), running.records);
}

Task<bool> History::read_turns(Scope conversation, std::optional<std::uint64_t> before,
                               std::function<Task<bool>(TurnView)> take) const {
  allow_all({conversation});
  const Seq last = before ? co_await last_record_before_turn(store_, conversation, *before) : last_seq;
  ShownTurnReader reader(store_, conversation, last);
  bool wants_more = true;
  while (std::optional<std::vector<Record>> turn = co_await reader.next()) {
    if (!wants_more) co_return true;
    wants_more = co_await take(co_await view_of(conversation, std::move(*turn)));
  }
  co_return false;
}

Task<std::optional<std::uint64_t>> History::settled_turn(Scope conversation, std::uint64_t turn) const {
  allow_all({conversation});
  if (co_await read_backfill(store_, conversation.bot) != Backfill::done) co_return std::nullopt;
  for (;;) {
    const Seq last = co_await last_record_before_turn(store_, conversation, turn);
    if (last == last_seq) co_return std::nullopt;
    const Seq reach = co_await end_of_retractions(store_, conversation, last);
    if (reach == last) co_return turn;
    const auto retraction = co_await store_.read(conversation, {.from = reach, .limit = 1});
    if (retraction.empty()) co_return std::nullopt;
    turn = std::max(turn, decode_record(retraction.front()).turn) + 1;
  }
}

Task<TurnRuns> History::turns_before(Scope conversation, std::uint64_t turn) const {
  allow_all({conversation});
  const Seq last = co_await last_record_before_turn(store_, conversation, turn);
  if (co_await read_backfill(store_, conversation.bot) == Backfill::done) {
    if (std::optional<TurnRuns> runs = co_await read_standing_runs(store_, conversation, last))
      co_return std::move(*runs);
  }
  TurnRuns runs;
  ShownTurnReader reader(store_, conversation, last);
  while (const std::optional<std::vector<Record>> records = co_await reader.next()) {
    if (was_rolled_back(*records)) continue;
    const std::uint64_t number = records->front().turn;
    if (runs.empty() || runs.back().first != number + 1) runs.emplace_back(number, number);
    runs.back().first = number;
  }
  std::ranges::reverse(runs);
  co_return runs;
}

Task<std::vector<Message>> History::read_messages(Scope conversation, std::size_t limit) const {
  return read_messages_before(store_, allowed(std::move(conversation)), last_seq, limit);
}

Task<std::optional<Message>> History::read_message(Scope conversation, Seq seq) const {
  co_await require(conversation);
  for (const StoredRecord& stored : co_await store_.read(conversation, {.from = seq, .to = seq})) {
    if (const Record record = decode_record(stored); record.as<Message>() != nullptr) co_return *record.as<Message>();
  }
  co_return std::nullopt;
}

Task<> History::read_log(Scope conversation, std::function<Task<>(const LogEntry&)> visit) const {
  co_await require(conversation);
  const Seq last = co_await store_.revision(conversation);
  const SeqRanges retracted = co_await read_retracted(store_, conversation, last);
  FilledReader records(store_, conversation, last, person_of(), References::fill);
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    const bool is_retracted = retracted.contains(record.seq) && record.as<Retraction>() == nullptr;
    co_await visit({record.seq, record.turn, record.time, stored->json, record.as<Message>(), is_retracted});
  }
}

Task<Explanation> History::explain(Scope conversation, std::optional<std::uint64_t> turn) const {
  if (!caller_.is_operator(config_)) require_admin("explanations");
  const TurnReport report = co_await read_turn_report(store_, allowed(std::move(conversation)), turn,
                                                      config_.expiry_cutoff(environment_.clock()));
  co_return Explanation{as_text(report), dump_json(as_json(report))};
}

}  // namespace confab
