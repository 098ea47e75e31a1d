#include "bot/replay/recorded_turn.hpp"

#include <algorithm>

#include "log/transcript/turn_view.hpp"
#include "models/request/reply.hpp"

namespace confab::replay {
namespace {

/// A client of the API may bring replies and results of its own, up to its request's annex.
Seq end_of_clients_input(const std::vector<Record>& records) {
  for (const Record& record : records) {
    if (record.as<Step>() != nullptr || record.as<TurnEnd>() != nullptr) break;
    if (const auto* annex = record.as<Annex>(); annex != nullptr && annex->name == "response") return record.seq;
  }
  return 0;
}

class RecordSorter {
 public:
  explicit RecordSorter(RecordedTurn& turn) : turn_(turn), input_end_(end_of_clients_input(turn.records)) {}

  void take(const Record& record) {
    if (const auto* message = record.as<Message>()) take_message(*message);
    if (const auto* settings = record.as<TurnSettings>(); settings != nullptr && !turn_.settings)
      turn_.settings = *settings;
    if (const auto* step = record.as<Step>()) take_calls(step->calls, step->misfit.empty());
    if (const auto* end = record.as<TurnEnd>()) {
      take_calls(end->calls, end->status == Status::completed);
      turn_.end = *end;
    }
    if (const auto* side = record.as<SideCall>()) take_call(side->call);
    if (const auto* summary = record.as<Summary>()) turn_.summaries.push_back(summary->text);
    if (const auto* undo = record.as<Retraction>(); undo != nullptr && !turn_.end && start() != 0) {
      turn_.was_rolled_back = turn_.was_rolled_back || undo->from <= start();
    } else if (undo != nullptr || record.as<ModelChoice>() != nullptr) {
      turn_.sequel.push_back(record);
    }
  }

 private:
  [[nodiscard]] Seq start() const {
    return turn_.records.front().as<TurnStart>() != nullptr ? turn_.records.front().seq : 0;
  }

  void take_message(const Message& message) {
    const Time asked = std::exchange(latest_, message.fields().time);
    if (message.role() == Role::user || message.seq() < input_end_) {
      turn_.opening.push_back(message);
    } else if (message.role() == Role::tool) {
      turn_.results.push_back(message);
    } else if (turn_.replies.empty() || has_calls(turn_.replies.back().message.parts())) {
      turn_.replies.push_back({message, asked});
    } else {
      // An imported reply may have come as several messages.
      Message& earlier = turn_.replies.back().message;
      std::vector<Part> parts = earlier.parts();
      parts.insert(parts.end(), message.parts().begin(), message.parts().end());
      earlier = earlier.with_parts(std::move(parts));
    }
  }

  void take_call(const Call& call) {
    turn_.calls.push_back(call);
    if (!call.by.empty() && !call.failed && call.usage.input_tokens > 0) turn_.side_calls.push_back(call);
  }

  /// Each list has all of the turn's calls so far.
  void take_calls(const std::vector<Call>& calls, bool gave_reply) {
    for (; listed_ < calls.size(); ++listed_) {
      const Call& call = calls[listed_];
      take_call(call);
      if (!gave_reply || turn_.replies.empty() || !call.by.empty() || call.failed) continue;
      turn_.replies.back().was_called_for = true;
      if (call.usage.input_tokens > 0) turn_.replies.back().call = call;
    }
  }

  RecordedTurn& turn_;
  Seq input_end_;
  Time latest_;
  std::size_t listed_ = 0;
};

bool needs_a_model(const RecordedTurn& turn) {
  if (std::ranges::count(turn.opening, Role::user, &Message::role) == 0) return false;
  if (!turn.end) return true;
  const std::string& why = turn.end->why;
  if (why.ends_with("whose /retry failed")) return false;
  if (std::ranges::count(turn.calls, std::string(), &Call::by) > 0) return true;
  // That a person had taken over is no part of a file, whereas a plugin may answer again, or not.
  const auto* mark = last_of<HandoffMark>(turn.records);
  if (mark != nullptr && (is_paused(mark->state) || turn.was_completed())) return false;
  return !turn.was_completed() || (!turn.replies.empty() && (why == "imported" || why.ends_with(" answered")));
}

}  // namespace

const Message* RecordedTurn::result_for(const std::string& call_id, std::size_t reply) const {
  // Some models use the same ids in each round.
  const Seq after = reply < replies.size() ? replies[reply].message.seq() : 0;
  for (const Message& message : results) {
    const auto* result = message.parts().empty() ? nullptr : message.parts().front().as<ToolResult>();
    if (result != nullptr && result->call_id == call_id && message.seq() > after) return &message;
  }
  return nullptr;
}

void sort_records(RecordedTurn& turn) {
  RecordSorter sorter(turn);
  for (const Record& record : turn.records) sorter.take(record);
  turn.use = needs_a_model(turn) ? RecordedTurn::Use::replayed : RecordedTurn::Use::given;
}

}  // namespace confab::replay
