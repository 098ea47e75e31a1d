#include "log/transcript/shown_turns.hpp"

#include <algorithm>
#include <utility>

#include "log/transcript/rollback.hpp"
#include "log/transcript/same_content.hpp"
#include "log/transcript/turn_view.hpp"

namespace confab {
namespace {

bool was_sent_again(TurnRecords turn, TurnRecords later) {
  return was_rolled_back(turn) && prompt_of(turn) != nullptr && prompt_of(later) != nullptr &&
         is_same_content(whole_prompt_of(turn).parts(), whole_prompt_of(later).parts());
}

}  // namespace

ShownTurnReader::ShownTurnReader(Store& store, Scope conversation, Seq to)
    : store_(store),
      conversation_(std::move(conversation)),
      to_(to),
      records_(store, conversation_, {.to = to, .direction = Direction::backward}) {}

Task<std::optional<std::vector<Record>>> ShownTurnReader::next() {
  if (const Seq to = std::exchange(to_, last_seq); to != last_seq)
    later_ = co_await read_turn(store_, conversation_, to + 1);
  for (;;) {
    std::vector<Record> turn = co_await read_whole_turn();
    if (turn.empty()) co_return std::nullopt;
    const bool is_replaced = was_sent_again(turn, later_);
    later_ = turn;
    if (!is_replaced) co_return turn;
  }
}

Task<std::vector<Record>> ShownTurnReader::read_whole_turn() {
  std::vector<Record> turn;
  while (const StoredRecord* stored = co_await records_.next()) {
    Record record = decode_record(*stored);
    if (!turn.empty() && turn.back().turn != record.turn) turn.clear();
    // One that lies within a turn has rolled that turn back.
    if (const auto* retraction = record.as<Retraction>(); retraction != nullptr && last_of<TurnEnd>(turn) == nullptr) {
      co_await pass_retracted(record.seq, retraction->from);
    } else if (turn.emplace_back(std::move(record)).as<TurnStart>() != nullptr) {
      std::ranges::reverse(turn);
      co_return turn;
    }
  }
  co_return std::vector<Record>();
}

Task<> ShownTurnReader::pass_retracted(Seq retraction, Seq from) {
  // A `/retry` replaces only its own turn, though its retraction also covers the rolled back ones before that.
  if (!later_.empty() && retraction > 1) {
    const RecordRange before{.from = retraction - 1, .to = retraction - 1, .limit = 1};
    for (const StoredRecord& stored : co_await store_.read(conversation_, before)) {
      const Record record = decode_record(stored);
      if (const auto* mark = record.as<Annex>(); mark != nullptr && mark->name == "retry") from = mark->from;
    }
  }
  records_.skip_to_before(from);
}

}  // namespace confab
