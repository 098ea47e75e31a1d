#include "engine/window/retried_turn.hpp"

#include <fmt/format.h>

#include <vector>

#include "log/transcript/reader.hpp"
#include "log/transcript/same_content.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

constexpr const char* retry_annex = "retry";
constexpr std::string_view copy_reason = "a copy of turn";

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
  copy.add(TurnEnd{.status = end.status,
                   .model = end.model,
                   .why = fmt::format("{} {}, whose /retry failed", copy_reason, turn.front().turn),
                   .stop = end.stop,
                   .error = end.error});
  return copy;
}

/// The turn that a `/retry` took back just before record `next`; none if nothing did.
Task<std::vector<Record>> read_retried_turn(Store& store, const Scope& scope, Seq next) {
  if (next < 3) co_return std::vector<Record>();
  for (const StoredRecord& before : co_await store.read(scope, {.from = next - 2, .to = next - 2, .limit = 1})) {
    const Record marked = decode_record(before);
    const auto* mark = marked.as<Annex>();
    if (mark != nullptr && mark->name == retry_annex) co_return co_await read_turn(store, scope, mark->from);
  }
  co_return std::vector<Record>();
}

}  // namespace

Annex retry_mark(Seq turn_start) { return {.name = retry_annex, .from = turn_start, .data = "{}"}; }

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
  const bool is_rolled_back = last_of<Retraction>(failed) != nullptr;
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

Task<> restore_unless_sent_again(Store& store, Conversation& conversation, const std::vector<Part>& message) {
  const Window& window = conversation.window();
  if (window.revision == window.checkpoint.accepted_through) co_return;
  const std::vector<Record> retried = co_await read_retried_turn(store, conversation.scope(), window.revision + 1);
  const auto* end = last_of<TurnEnd>(retried);
  if (end != nullptr && prompt_of(retried) != nullptr && !is_same_content(whole_prompt_of(retried).parts(), message))
    co_await conversation.commit(copy_of_turn(retried, *end));
}

}  // namespace confab
