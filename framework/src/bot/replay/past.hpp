#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bot/replay/recorded_turn.hpp"
#include "bot/replay/replay.hpp"
#include "bot/replay/threads.hpp"

namespace confab::replay {

/// How far one turn can affect another. Only turns that can do so need to go in order of time.
enum class Sway : std::uint8_t { conversation, person, everyone };

/// The conversations that a replay needs.
struct Past {
  std::unique_ptr<Threads> threads;
  /// Roughly, and with those that are only context.
  std::uint64_t turns = 0;
  Selection selection;
  /// Older turns are past their retention, and are not read.
  Time expiry = Time::min();
};

/// With `recalls`, it has all the conversations of each person who has a selected one.
Task<Past> survey(Environment& environment, Store& store, const Plan& plan, Sway sway, bool recalls);

/// Streams the turns of one group, in order of time. What has been forgotten or erased is left out of them.
class TurnMerger {
 public:
  /// It takes the threads of `group`, which must be the next, from `threads`. All must outlive it.
  TurnMerger(Store& store, const Config& config, const Past& past, Threads::Reader& threads, std::uint64_t group);
  ~TurnMerger();

  Task<std::optional<RecordedTurn>> next();

 private:
  struct Cursor;

  Task<RecordedTurn> take_turn(Cursor& cursor);
  Task<> bring_up_to_date(RecordedTurn& turn);

  Store& store_;
  const Config& config_;
  const Past& past_;
  Threads::Reader& threads_;
  std::uint64_t group_;
  std::uint64_t opened_ = 0;
  /// A heap, with the earliest first.
  std::vector<std::unique_ptr<Cursor>> open_;
};

}  // namespace confab::replay
