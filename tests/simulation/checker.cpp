#include "simulation/checker.hpp"

#include <algorithm>
#include <span>

#include "log/explain/tally.hpp"
#include "log/transcript/keys.hpp"
#include "simulation/files.hpp"
#include "simulation/index.hpp"
#include "simulation/vectors.hpp"

namespace confab::simulation {
namespace {

std::string_view error_text(const std::optional<Error>& error) { return error ? error->what() : ""; }

bool has_code(const std::optional<Error>& error, Errc code) { return error && error->code() == code; }

}  // namespace

Checker::Checker(World& world, const Scenario& scenario)
    : world_(world), scenario_(scenario), seen_(scenario.conversations.size() + 1) {}

void Checker::saw_opening(const Errand& errand, std::uint64_t turn) {
  world_.note("message {} is acknowledged, as turn {}", errand.number, turn);
  auto& openings = seen_[errand.conversation].openings;
  // The turn that it has joined may be the one that added the fact.
  if (!errand.steers) forgotten_before_[errand.number] = forgotten_.size();
  if (openings.contains(turn) && !errand.steers) world_.fail(1, "two messages were acknowledged as turn {}", turn);
  openings.emplace(turn, errand.number);
}

void Checker::saw_request(const HeardRequest& request) {
  if (const auto fault = request.fault()) world_.fail(5, "a request is invalid, since {}", *fault);
  if (request.model == "scribe") return;
  if (request.tokens() > scenario_.room)
    world_.fail(5, "a request has {} tokens, and the model room for {}", request.tokens(), scenario_.room);
  const std::optional<std::size_t> number = request.errand();
  if (!number) return world_.fail(5, "a request lacks the user's message");
  const Errand& errand = scenario_.errands.at(*number);
  if (is_answered(errand)) world_.fail(4, "the model was asked about message {}, which had its answer", *number);
  seen_[errand.conversation].requested.insert(*number);
  ++seen_[errand.conversation].requests;
}

void Checker::saw_facts(std::string_view lines) {
  for (const std::string& fact : forgotten_) {
    if (lines.find(fact) != std::string_view::npos) world_.fail(7, "the forgotten fact \"{}\" is listed again", fact);
  }
}

void Checker::saw_request_body(const HeardRequest& request, std::string_view body) {
  if (request.model == "scribe" || !request.errand()) return;
  for (const std::string& fact : std::span(forgotten_).first(forgotten_before_[*request.errand()])) {
    world_.count("requests after a forgetting");
    if (body.find(fact) != std::string_view::npos) world_.fail(7, "a request holds the forgotten fact \"{}\"", fact);
  }
}

void Checker::saw_tool_start(std::size_t errand, const ToolCall& call, const std::string& key) {
  world_.note("{} starts with {}, under {}", call.name, call.arguments, key);
  world_.count("tool starts");
  const auto [first, is_first] = seen_[scenario_.errands.at(errand).conversation].started.emplace(call.arguments, key);
  if (is_first) {
    if (!call_keys_.insert(key).second) world_.fail(3, "two calls have the key {}", key);
  } else if (call.name != "look") {
    world_.fail(3, "{} was started twice with {}", call.name, call.arguments);
  } else if (first->second != key) {
    world_.fail(3, "{} was started again with {}, under another key", call.name, call.arguments);
  } else {
    world_.count("idempotent restarts");
  }
}

void Checker::saw_outcome(const Outcome& outcome) {
  world_.note("outcome: {} turn {} {} {} {}", outcome.conversation, outcome.turn, to_string(outcome.status),
              outcome.text, error_text(outcome.error));
  world_.count("outcomes");
  if (outcome.recovered) world_.count("recovered turns");
  if (outcome.joined) world_.count("joined messages");
  // Once healed, a store's failure can only be an old turn's stored outcome, and the audit holds it to that.
  const bool is_unstored = outcome.turn == 0 || (has_code(outcome.error, Errc::store_failed) && !world_.is_healed());
  const bool has_excuse = has_code(outcome.error, Errc::store_failed) || outcome.status == Status::cancelled;
  if (is_unstored && (world_.is_healed() || !has_excuse))
    world_.fail(5, "{} cannot go on: {}", outcome.conversation, error_text(outcome.error));
  if (is_unstored) return;

  const auto address = std::ranges::find(scenario_.conversations, outcome.conversation, &Address::conversation);
  seen_.at(static_cast<std::size_t>(address - scenario_.conversations.begin())).outcomes.push_back(outcome);
  if (!outcome.id) return;
  const auto errand = std::ranges::find(scenario_.errands, outcome.id, &Errand::id);
  if (const auto answer = answers_.find(errand->number); answer != answers_.end()) {
    world_.count("repeated ids");
    if (outcome.turn != answer->second.turn || outcome.text != answer->second.text ||
        outcome.joined != answer->second.joined)
      world_.fail(4, "message {} got a second answer", errand->number);
  } else if (outcome.status == Status::completed) {
    answers_.emplace(errand->number, outcome);
  }
}

void Checker::saw_impostor(const Errand& errand, const Outcome& outcome) {
  const bool has_excuse = has_code(outcome.error, Errc::store_failed) || outcome.status == Status::cancelled;
  if (!has_code(outcome.error, Errc::id_conflict) && !(has_excuse && outcome.turn == 0))
    world_.fail(4, "other content under the id of message {} was not refused", errand.number);
}

Task<> Checker::audit(Store& store, Stage stage) {
  for (std::size_t at = 0; at < scenario_.conversations.size(); ++at) {
    const Scope scope{"bot", scenario_.conversations[at].owner, scenario_.conversations[at].conversation};
    std::vector<StoredRecord> found;
    for (RecordRange unread;; unread.from = found.back().seq + 1) {
      std::vector<StoredRecord> page = co_await store.read(scope, unread);
      if (page.empty()) break;
      std::ranges::move(page, std::back_inserter(found));
    }
    const StateWrite mark = keys::mark_closed(scope);
    const bool is_marked = (co_await store.read_state(mark.scope, mark.key)).has_value();

    Seen& seen = seen_[at];
    take_records(seen, std::move(found));
    if (stage == Stage::after_power_cut) seen.durable = seen.stored.size();
    const Turns turns = turns_of(world_, seen.records);
    check_nothing_is_lost(seen, turns);
    for (const auto& [number, turn] : turns) {
      check_replies(turn);
      check_joining(number, turn);
      check_calls(seen, turn);
      if (turn.end) check_ending(number, turn);
    }
    const bool is_open = !turns.empty() && turns.rbegin()->second.is_open();
    if (is_open && !is_marked) world_.fail(2, "no restart would find the open turn of {}", scope.conversation);
    if (is_marked && stage >= Stage::after_resuming) world_.fail(2, "{} is still open", scope.conversation);
    check_errands(at, turns, stage);
    // A living process may be writing them.
    if (stage != Stage::after_resuming)
      co_await check_vectors(world_, store, scope, seen.records, scenario_.has_memory);
    if (scope.conversation == tallied_conversation) co_await check_tally(store, scope, seen);
  }
  if (stage != Stage::after_resuming) co_await check_files(world_, store, {.bot = "bot"});
  if (stage != Stage::after_resuming) co_await check_index(world_, store, "bot");
}

Task<> Checker::check_tally(Store& store, const Scope& conversation, const Seen& seen) {
  std::int64_t calls = 0;
  const auto add = [&calls](const SpendingKey& key, const Spending& sum) {
    if (key.model != embedding_model) calls += sum.calls;
  };
  co_await read_tally(store, {conversation.bot, conversation.owner}, add);
  if (calls > 0) world_.count("tallies");
  if (calls > seen.requests) world_.fail(1, "{} calls are counted, but only {} were made", calls, seen.requests);
}

void Checker::take_records(Seen& seen, std::vector<StoredRecord> found) {
  const auto same = static_cast<std::size_t>(std::ranges::mismatch(found, seen.stored).in1 - found.begin());
  if (same < seen.durable) world_.fail(1, "a durable record is gone: {}", seen.stored[same].json);
  seen.records.resize(same);
  for (std::size_t at = same; at < found.size(); ++at) {
    world_.note("stored: {}", found[at].json);
    seen.records.push_back(decode_record(found[at]));
  }
  seen.stored = std::move(found);
}

void Checker::check_nothing_is_lost(const Seen& seen, const Turns& turns) {
  std::set<std::size_t> errands;
  std::set<std::pair<std::string_view, std::string_view>> intents;
  for (const auto& [number, turn] : turns) {
    errands.insert(turn.errands.begin(), turn.errands.end());
    for (const StoredTurn::Call& call : turn.calls) {
      for (const std::string& key : call.keys) intents.emplace(call.call.arguments, key);
    }
  }
  for (const auto& [number, errand] : seen.openings) {
    if (!turns.contains(number) || !turns.at(number).has(errand))
      world_.fail(1, "message {} was acknowledged, and is not in the store", errand);
  }
  for (const std::size_t errand : seen.requested) {
    if (!errands.contains(errand)) world_.fail(1, "message {} went to the model, and is not in the store", errand);
  }
  for (const auto& [arguments, key] : seen.started) {
    if (!intents.contains({arguments, key}))
      world_.fail(1, "a tool was started with {}, and its intent is not in the store", arguments);
  }
  for (const Outcome& outcome : seen.outcomes) {
    const auto turn = turns.find(outcome.turn);
    check_outcome(outcome, turn == turns.end() ? StoredTurn() : turn->second);
  }
}

void Checker::check_outcome(const Outcome& outcome, const StoredTurn& turn) {
  const bool is_stored = outcome.status == Status::awaiting_approval
                             ? turn.was_parked
                             : turn.end && turn.end->status == outcome.status &&
                                   outcome.text == (turn.replies.empty() ? "" : turn.replies.back().text());
  if (!is_stored) {
    world_.fail(1, "turn {} of {} was reported {} with \"{}\", and the store does not say so", outcome.turn,
                outcome.conversation, to_string(outcome.status), outcome.text);
  }
  if (!outcome.id || turn.errands.empty()) return;
  const std::size_t errand = std::ranges::find(scenario_.errands, outcome.id, &Errand::id)->number;
  if (!turn.has(errand) || outcome.joined == (errand == turn.errands.front()))
    world_.fail(4, "message {} was told wrongly of its place in turn {}", errand, outcome.turn);
}

void Checker::check_replies(const StoredTurn& turn) {
  for (const Message& reply : turn.replies) {
    const std::string text = reply.text();
    const auto written = replies_.lower_bound(text);
    const bool is_true = reply.fields().partial
                             ? written != replies_.end() && written->first.starts_with(text)
                             : written != replies_.end() && written->first == text && turn.has(written->second);
    if (scenario_.settings && !text.empty() && !(text.starts_with("[\"") && text.ends_with("\"]")))
      world_.fail(2, "the stored reply \"{}\" is not the list that was asked for", text);
    if (!text.empty() && !is_true) world_.fail(1, "the model never gave the stored reply \"{}\"", text);
  }
}

void Checker::check_joining(std::uint64_t number, const StoredTurn& turn) {
  if (turn.errands.size() < 2) return;
  for (const std::size_t errand : std::span(turn.errands).subspan(1)) {
    if (!scenario_.errands.at(errand).steers) world_.fail(4, "message {} has no turn of its own", errand);
  }
  if (!turn.end || turn.end->status != Status::completed) return;
  const auto last = replies_.find(turn.replies.back().text());
  if (last == replies_.end() || last->second != turn.errands.back())
    world_.fail(4, "turn {} ended with a reply that had not seen message {}", number, turn.errands.back());
}

void Checker::check_calls(const Seen& seen, const StoredTurn& turn) {
  for (const auto& [call, keys, results] : turn.calls) {
    if (results.size() > 1 || (turn.end && results.empty()))
      return world_.fail(3, "the stored call with {} has {} results", call.arguments, results.size());
    if (results.empty()) continue;
    const bool was_started = seen.started.contains(call.arguments);
    const ToolResult& result = results.front();
    if (was_started ? result.text.starts_with("not run") : result.text.starts_with('{'))
      world_.fail(3, "the result of the call with {} misleads as to whether it ran: {}", call.arguments, result.text);
    if (result.text.starts_with('{') && !result.text.starts_with(call.arguments))
      world_.fail(3, "the call with {} has the result of another", call.arguments);
  }
}

void Checker::check_ending(std::uint64_t number, const StoredTurn& turn) {
  const std::optional<Error>& error = turn.end->error;
  const bool is_poison = !turn.errands.empty() && scenario_.errands.at(turn.errands.front()).is_poison;
  if (has_code(error, Errc::crash_loop)) {
    if (turn.recoveries.size() < 4) return world_.fail(2, "turn {} was given up before three recoveries", number);
    // A node runs a last recovery alone, but goes down with the other, which real ones do not.
    if (!is_poison && !scenario_.has_second_node && world_.was_healed_at(turn.recoveries[2]))
      world_.fail(2, "turn {} was given up for the crashes of another", number);
  } else if (has_code(error, Errc::internal)) {
    world_.fail(5, "turn {} met an internal error: {}", number, error->what());
  } else if (has_code(error, Errc::plugin_failed) && error_text(error).find("unruly") == std::string_view::npos &&
             error_text(error).find("No space left") == std::string_view::npos) {
    world_.fail(5, "turn {} blames the wrong plugin: {}", number, error->what());
  } else if (error && world_.was_healed_at(turn.ended) && !(turn.was_parked && error->code() == Errc::cancelled)) {
    world_.fail(5, "turn {} failed after the faults were healed: {}", number, error->what());
  }
}

void Checker::check_errands(std::size_t conversation, const Turns& turns, Stage stage) {
  for (const Errand& errand : scenario_.errands) {
    if (errand.conversation != conversation) continue;
    std::ptrdiff_t count = 0;
    for (const auto& [number, turn] : turns)
      count += turn.is_rolled_back ? 0 : std::ranges::count(turn.errands, errand.number);
    if (count > 1) world_.fail(4, "message {} has {} turns", errand.number, count);
    if (stage != Stage::at_end) continue;
    if (errand.is_last && !is_answered(errand)) world_.fail(5, "the last message, {}, got no answer", errand.number);
    if (errand.has_id && !errand.is_poison && count == 0) world_.fail(2, "message {} has no turn", errand.number);
  }
}

}  // namespace confab::simulation
