#pragma once

#include <optional>
#include <vector>

#include "log/transcript/reader.hpp"

namespace confab {

/// Streams the turns that a person is shown, newest first: those that stand, and those that were rolled back, since
/// their words would otherwise be lost. One of these is left out once it is sent again, or an `/undo` reaches over it.
class ShownTurnReader {
 public:
  /// `to` is the last record before a turn, or `last_seq`.
  ShownTurnReader(Store& store, Scope conversation, Seq to);

  /// One turn's records, oldest first.
  Task<std::optional<std::vector<Record>>> next();

 private:
  Task<std::vector<Record>> read_whole_turn();
  Task<> pass_retracted(Seq retraction, Seq from);

  Store& store_;
  Scope conversation_;
  Seq to_;
  RecordReader records_;
  /// The turn after the one that is read next.
  std::vector<Record> later_;
};

}  // namespace confab
