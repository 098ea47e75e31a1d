#include "simulation/transcript.hpp"

#include <algorithm>

#include "simulation/scenario.hpp"

namespace confab::simulation {
namespace {

StoredTurn::Call* latest_call(StoredTurn& turn, const std::string& id) {
  const auto found =
      std::find_if(turn.calls.rbegin(), turn.calls.rend(), [&](const auto& one) { return one.call.id == id; });
  return found == turn.calls.rend() ? nullptr : &*found;
}

/// Returns whether it had a place.
bool place_message(StoredTurn& turn, const Message& message) {
  if (message.role() == Role::user) {
    turn.errands.push_back(errand_in(message.text()).value());
    const auto is_unanswered = [](const StoredTurn::Call& call) { return call.results.empty(); };
    if (turn.is_parked || std::ranges::any_of(turn.calls, is_unanswered)) return false;
  }
  if (message.role() == Role::assistant) turn.replies.push_back(message);
  for (const Part& part : message.parts()) {
    if (const auto* call = part.as<ToolCall>()) turn.calls.push_back({*call});
    if (const auto* result = part.as<ToolResult>()) {
      StoredTurn::Call* call = latest_call(turn, result->call_id);
      if (call == nullptr) return false;
      call->results.push_back(*result);
    }
  }
  return !turn.end;
}

bool place_record(StoredTurn& turn, const Record& record) {
  if (const auto* message = record.as<Message>()) return place_message(turn, *message);
  if (const auto* intent = record.as<ToolStart>()) {
    StoredTurn::Call* call = latest_call(turn, intent->call_id);
    if (call != nullptr) call->keys.push_back(intent->key);
    return call != nullptr && !turn.end;
  }
  if (const auto* end = record.as<TurnEnd>()) {
    turn.ended = record.time;
    turn.is_parked = false;
    return !std::exchange(turn.end, *end);
  }
  if (const auto* step = record.as<Step>()) {
    turn.misfits = step->misfit.empty() ? 0 : turn.misfits + 1;
    // The third ends the turn instead.
    return turn.misfits < 3;
  }
  if (record.as<Recovery>() != nullptr) {
    turn.recoveries.push_back(record.time);
    return turn.is_open();
  }
  if (record.as<Resumed>() != nullptr) {
    turn.recoveries.clear();
    return std::exchange(turn.is_parked, false);
  }
  if (record.as<Parked>() != nullptr) turn.is_parked = turn.was_parked = true;
  if (record.as<Retraction>() != nullptr && !turn.end) turn.is_rolled_back = true;
  return true;
}

}  // namespace

std::map<std::uint64_t, StoredTurn> turns_of(World& world, const std::vector<Record>& records) {
  std::map<std::uint64_t, StoredTurn> turns;
  for (Seq expected = 1; const Record& record : records) {
    if (record.seq != expected) world.fail(1, "record {} is missing", expected);
    ++expected;
    if (record.as<TurnStart>() != nullptr) {
      if (!turns.empty() && !turns.rbegin()->second.end)
        world.fail(2, "turn {} began before the one before it had ended", record.turn);
      turns[record.turn].start = record.seq;
    } else if (record.turn > 0 && !place_record(turns[record.turn], record)) {
      world.fail(5, "this record is out of place: {}", encode_record(record).json);
    }
  }
  return turns;
}

}  // namespace confab::simulation
