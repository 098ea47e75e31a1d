#include "turn/retried_turn.hpp"

#include <fmt/format.h>

#include <vector>

#include "transcript/reader.hpp"
#include "turn/turn_view.hpp"

namespace confab {
namespace {

constexpr const char* retry_annex = "retry";

/// Without its id and its account, which stay with the original, so that nothing is counted twice.
Commit copy_of_turn(TurnRecords turn, const TurnEnd& end) {
  Commit copy;
  copy.add(TurnStart{});
  for (const Record& record : turn) {
    if (const auto* message = record.as<Message>()) {
      copy.add(message->fields());
    } else if (record.as<Note>() != nullptr || record.as<ToolStart>() != nullptr) {
      copy.add(record.body);
    }
  }
  copy.add(TurnEnd{.status = end.status,
                   .model = end.model,
                   .why = fmt::format("a copy of turn {}, whose /retry failed", turn.front().turn),
                   .stop = end.stop,
                   .error = end.error});
  return copy;
}

}  // namespace

Annex retry_mark(Seq turn_start) { return {.name = retry_annex, .from = turn_start, .data = "{}"}; }

Task<> restore_retried_turn(Store& store, Conversation& conversation, Seq failed_start) {
  if (failed_start < 3 || !conversation.window().open_turn.empty()) co_return;
  const Scope& scope = conversation.scope();
  const std::vector<StoredRecord> before = co_await store.read(scope, {.from = failed_start - 2, .limit = 1});
  if (before.empty()) co_return;
  const Record marked = decode_record(before.front());
  const auto* mark = marked.as<Annex>();
  if (mark == nullptr || mark->name != retry_annex) co_return;

  const std::vector<Record> failed = co_await read_turn(store, scope, failed_start);
  if (last_of<Retraction>(failed) == nullptr) co_return;
  const std::vector<Record> retried = co_await read_turn(store, scope, mark->from);
  if (const auto* end = last_of<TurnEnd>(retried)) co_await conversation.commit(copy_of_turn(retried, *end));
}

}  // namespace confab
