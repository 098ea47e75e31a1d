#include "engine/window/retried_turn.hpp"

#include <fmt/format.h>

#include <optional>
#include <utility>
#include <vector>

#include "log/transcript/reader.hpp"
#include "log/transcript/rollback.hpp"
#include "log/transcript/same_content.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

constexpr const char* retry_annex = "retry";
constexpr const char* output_annex = "retry_output";
constexpr std::string_view copy_reason = "a copy of turn";

/// The others are for the turn's own caller, such as the tools that it runs.
std::optional<TurnSettings> settings_to_repeat(TurnRecords turn) {
  const auto* settings = last_of<TurnSettings>(turn);
  if (settings == nullptr || !settings->output) return std::nullopt;
  return TurnSettings{.end_user = settings->end_user, .output = settings->output};
}

/// Without its id and its account, which stay with the original, so that nothing is counted twice.
Commit copy_of_turn(TurnRecords turn, const TurnEnd& end) {
  Commit copy;
  copy.add(TurnStart{});
  for (const Record& record : turn) {
    if (const auto* message = record.as<Message>()) {
      copy.add(message->fields());
    } else if (record.as<Joined>() != nullptr) {
      copy.add(Joined{});
    } else if (record.as<Note>() != nullptr || record.as<ToolStart>() != nullptr) {
      copy.add(record.body);
    }
  }
  if (std::optional<TurnSettings> settings = settings_to_repeat(turn)) copy.add(std::move(*settings));
  copy.add(TurnEnd{.status = end.status,
                   .model = end.model,
                   .why = fmt::format("{} {}, whose /retry failed", copy_reason, turn.front().turn),
                   .stop = end.stop,
                   .error = end.error});
  return copy;
}

/// None unless record `seq` is an annex of that name.
Task<std::vector<Record>> read_marked_turn(Store& store, const Scope& scope, Seq seq, const char* name) {
  for (const StoredRecord& stored : co_await store.read(scope, {.from = seq, .to = seq, .limit = 1})) {
    const Record marked = decode_record(stored);
    const auto* mark = marked.as<Annex>();
    if (mark != nullptr && mark->name == name) co_return co_await read_turn(store, scope, mark->from);
  }
  co_return std::vector<Record>();
}

/// The turn that a `/retry` took back just before record `next`; none if nothing did.
Task<std::vector<Record>> read_retried_turn(Store& store, const Scope& scope, Seq next) {
  if (next < 3) co_return std::vector<Record>();
  co_return co_await read_marked_turn(store, scope, next - 2, retry_annex);
}

}  // namespace

Annex retry_mark(Seq turn_start) { return {.name = retry_annex, .from = turn_start, .data = "{}"}; }

Task<> mark_for_resending(Conversation& conversation, TurnRecords rolled_back) {
  if (!settings_to_repeat(rolled_back)) co_return;
  Commit commit;
  commit.add(Annex{.name = output_annex, .from = rolled_back.front().seq, .data = "{}"});
  co_await conversation.commit(std::move(commit));
}

bool is_restored_turn(TurnRecords turn) {
  const auto* end = last_of<TurnEnd>(turn);
  return end != nullptr && end->why.starts_with(copy_reason);
}

Task<> restore_retried_turn(Store& store, Conversation& conversation, Seq failed_start) {
  if (!conversation.window().open_turn.empty()) co_return;
  const Scope& scope = conversation.scope();
  const std::vector<Record> retried = co_await read_retried_turn(store, scope, failed_start);
  const auto* end = last_of<TurnEnd>(retried);
  if (end == nullptr) co_return;

  const std::vector<Record> failed = co_await read_turn(store, scope, failed_start);
  const bool is_rolled_back = was_rolled_back(failed);
  if (!is_rolled_back && end->status != Status::completed) co_return;
  Commit copy = copy_of_turn(retried, *end);
  // The model must go on seeing what a tool has done.
  if (is_rolled_back || last_of<ToolStart>(failed) != nullptr) co_return co_await conversation.commit(std::move(copy));
  copy.records.emplace(copy.records.begin(),
                       Record::Body(Retraction{co_await retraction_start(store, scope, failed_start)}));
  co_await conversation.commit(std::move(copy));
  conversation.unload();
  co_await conversation.load();
}

Task<> follow_retry(Store& store, Conversation& conversation, Prompt& prompt) {
  const Seq last = conversation.window().revision;
  if (last == conversation.window().checkpoint.accepted_through) co_return;
  std::vector<Record> retried = co_await read_retried_turn(store, conversation.scope(), last + 1);
  const bool was_taken_back = !retried.empty();
  if (!was_taken_back) retried = co_await read_marked_turn(store, conversation.scope(), last, output_annex);
  const auto* end = last_of<TurnEnd>(retried);
  if (end == nullptr || prompt_of(retried) == nullptr) co_return;
  if (!is_same_content(whole_prompt_of(retried).parts(), prompt.parts)) {
    if (was_taken_back) co_await conversation.commit(copy_of_turn(retried, *end));
  } else if (!prompt.settings) {
    prompt.settings = settings_to_repeat(retried);
  }
}

}  // namespace confab
