#include "bot/replay/sampler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <tuple>

namespace confab::replay {
namespace {

/// A tool's pause is stored with its result.
std::optional<std::string> last_words_after(const Message& result, const RecordedTurn& turn) {
  const auto next = std::ranges::find(turn.records, result.seq() + 1, &Record::seq);
  const auto* mark = next != turn.records.end() ? next->as<HandoffMark>() : nullptr;
  if (mark == nullptr || !is_paused(mark->state)) return std::nullopt;
  return turn.replies.back().message.text();
}

void add_recorded_side(const RecordedTurn& turn, Sample& sample) {
  sample.conversation = turn.conversation;
  sample.turn = turn.records.front().turn;
  sample.time = turn.time();
  for (const Message& message : turn.opening) {
    if (message.role() == Role::user) sample.question += (sample.question.empty() ? "" : "\n\n") + message.text();
  }
  sample.old_model = turn.end ? turn.end->model : "";
  sample.old_reply = turn.replies.back().message.text();
  for (std::size_t at = 0; at < turn.replies.size(); ++at) {
    for (const Part& part : turn.replies[at].message.parts()) {
      const auto* call = part.as<ToolCall>();
      const Message* result = call != nullptr ? turn.result_for(call->id, at) : nullptr;
      if (result == nullptr) continue;
      sample.tools.push_back({*call, *result->parts().front().as<ToolResult>(), last_words_after(*result, turn)});
    }
  }
}

}  // namespace

Task<> Sampler::play(Stage& stage, const RecordedTurn& turn) {
  if (size_ == 0 || turn.use != RecordedTurn::Use::replayed || !turn.was_completed() || turn.replies.empty())
    co_return co_await stage.play(turn);
  const Scope& scope = turn.conversation;
  Rank rank{true, std::hash<std::string>()(
                      fmt::format("{}/{}/{}", scope.owner, scope.conversation, turn.records.front().turn))};
  Sample sample{.has_made_up_summary = stage.has_made_up_summary(scope)};
  bool is_wanted = false;
  co_await stage.play(turn, [&](const Model&, const Request& request, const Usage& usage, bool is_changed) {
    sample.expected.push_back(usage);
    if (sample.expected.size() > 1) return;
    sample.is_changed = is_changed;
    rank.first = !is_changed;
    is_wanted = kept_.size() < size_ || rank < kept_.rbegin()->first;
    if (is_wanted) sample.request = request;
  });
  if (!is_wanted) co_return;
  std::erase_if(sample.request.tools, [&stage](const auto& tool) {
    return tool->name == unlisted_tools_name ||
           (tool->description == recorded_tool_description && !stage.has_unlisted_tools());
  });
  // The originals keep their plugins alive, which must not outlast the stage.
  for (auto& tool : sample.request.tools) tool = std::make_shared<const ToolSpec>(*tool);
  sample.choice = stage.latest_choice();
  add_recorded_side(turn, sample);
  kept_.emplace(rank, std::move(sample));
  if (kept_.size() > size_) kept_.erase(std::prev(kept_.end()));
}

std::vector<Sample> Sampler::take() {
  std::vector<Sample> samples;
  samples.reserve(kept_.size());
  for (auto& [rank, sample] : kept_) samples.push_back(std::move(sample));
  std::ranges::sort(samples, {}, [](const Sample& one) { return std::tie(one.time, one.conversation, one.turn); });
  return samples;
}

}  // namespace confab::replay
