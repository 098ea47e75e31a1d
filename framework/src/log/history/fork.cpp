#include "log/history/fork.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/conversations/labels.hpp"
#include "log/files/chunks.hpp"
#include "log/files/texts.hpp"
#include "log/history/asides.hpp"
#include "log/history/draft.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

struct ForkPoint {
  Seq last_record = 0;
  std::uint64_t turn = 0;
  /// When that turn ended, if later ones are left out.
  std::optional<Time> end;
};

/// Includes what was written after that turn ended, so that an undo or a choice of model holds in the copy too.
Task<ForkPoint> after_last_closed_turn(Store& store, const Scope& source) {
  Seq last_record = last_seq;
  RecordReader records(store, source, {.direction = Direction::backward});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    if (record.as<TurnStart>() != nullptr) last_record = record.seq - 1;
    if (record.as<TurnEnd>() != nullptr) co_return ForkPoint{last_record, record.turn};
  }
  throw Error(Errc::not_found, fmt::format("{} has no finished turn to copy yet", describe(source)));
}

Task<ForkPoint> end_of_turn(Store& store, const Scope& source, std::uint64_t turn) {
  std::uint64_t newest = 0;
  RecordReader records(store, source, {.direction = Direction::backward});
  while (const StoredRecord* stored = co_await records.next()) {
    const Record record = decode_record(*stored);
    if (newest == 0) newest = record.turn;
    if (record.turn < turn || newest < turn) break;
    if (record.turn > turn) continue;
    if (record.as<TurnEnd>() != nullptr) co_return ForkPoint{record.seq, turn, record.time};
    if (record.as<TurnStart>() != nullptr) {
      throw Error(Errc::not_found,
                  fmt::format("turn {} of {} is still open; fork an earlier turn, or finish it with `confab resume`",
                              turn, describe(source)));
    }
  }
  throw Error(Errc::not_found, fmt::format("{} has no turn {}; its latest is turn {}", describe(source), turn, newest));
}

Task<> copy_file(Store& store, const Scope& source, Draft& draft, FileReference copy, bool with_bytes) {
  const FileReference original{source, copy.seq, copy.digest, copy.role};
  if (with_bytes)
    co_await copy_chunks(store, bytes_scope(source, copy.digest), draft.store(),
                         bytes_scope(copy.conversation, copy.digest));
  const std::optional<Scope> from = original.text();
  const std::optional<Scope> to = copy.text();
  if (from && to) co_await copy_text(draft.environment(), store, *from, draft.store(), *to);
}

}  // namespace

Task<> copy_conversation(Store& store, Scope source, Seq last_record, Draft& draft, bool is_stored) {
  RecordReader records(store, source, {.to = last_record});
  Seq copied = 0;
  Record last;
  std::optional<HandoffMark> handoff;
  while (const StoredRecord* stored = co_await records.next()) {
    copied = stored->seq;
    last = decode_record(*stored);
    if (const auto* mark = last.as<HandoffMark>()) handoff = *mark;
    co_await draft.add(*stored, last);
  }
  co_await draft.add_files([&](const FileReference& copy) { return copy_file(store, source, draft, copy, is_stored); });
  StateReader state(store, source);
  while (const StateEntry* entry = co_await state.next()) {
    const bool stays_behind = entry->key.starts_with(keys::provider_prefix) ||
                              entry->key.starts_with(keys::front_prefix) || entry->key == keys::inherited ||
                              entry->key == keys::tallied || entry->key == label_keys::pinned ||
                              entry->key == label_keys::forked;
    if (!stays_behind) co_await draft.add(*entry);
  }
  co_await draft.add(StateEntry{keys::inherited, std::to_string(copied)});
  // Operators know only of the source, so in the copy nobody would ever answer.
  if (handoff && is_paused(handoff->state)) {
    const Record ending{copied + 1, last.turn, last.time, HandoffMark{Handoff::ended, handoff->since}};
    co_await draft.add(encode_record(ending), ending);
  }
  const Time now = draft.environment().clock().now();
  co_await draft.add(StateEntry{label_keys::forked, std::to_string(now.time_since_epoch().count())});
}

Task<> check_fork(Store& store, const Scope& source, const Scope& target) {
  check_id("conversation id", target.conversation);
  co_await require_conversation(store, source);
  if (co_await conversation_exists(store, target)) {
    throw Error(Errc::already_exists, fmt::format("{} already exists; choose another id", describe(target)));
  }
}

Task<std::uint64_t> fork_conversation(Environment& environment, Store& store, Scope source, Scope target,
                                      std::optional<std::uint64_t> turn) {
  co_await check_fork(store, source, target);
  const ForkPoint point = co_await (turn ? end_of_turn(store, source, *turn) : after_last_closed_turn(store, source));
  co_await clear_name(store, target);
  co_await copy_asides(environment, store, source, target, point.end);
  Draft draft(environment, store, std::move(target));
  co_await draft.complete(copy_conversation(store, source, point.last_record, draft));
  co_return point.turn;
}

}  // namespace confab
