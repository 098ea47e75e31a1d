#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "bot/replay/recorded_turn.hpp"
#include "bot/replay/replay.hpp"

namespace confab::replay {

/// How far one turn can affect another. Only turns that can do so need to go in order of time.
enum class Sway : std::uint8_t { conversation, person, everyone };

/// A conversation, as it stood when it was listed.
struct Thread {
  Scope scope;
  /// Its first record of its own; for a fork, that follows `inherited`.
  Time began;
  Seq inherited = 0;
  Seq last = 0;
  /// If false, it is only there to be recalled.
  bool is_selected = false;
};

/// The conversations that a replay needs.
struct Past {
  /// Those of a group can affect each other. Groups are in order of their beginnings.
  std::vector<std::vector<Thread>> groups;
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
  /// All must outlive it.
  TurnMerger(Store& store, const Config& config, const Past& past, const std::vector<Thread>& group);
  ~TurnMerger();

  Task<std::optional<RecordedTurn>> next();

 private:
  struct Cursor;

  Task<RecordedTurn> take_turn(Cursor& cursor);
  Task<> bring_up_to_date(RecordedTurn& turn);

  Store& store_;
  const Config& config_;
  const Past& past_;
  const std::vector<Thread>& group_;
  /// The threads before this one have been opened.
  std::size_t unopened_ = 0;
  /// A heap, with the earliest first.
  std::vector<std::unique_ptr<Cursor>> open_;
};

}  // namespace confab::replay
