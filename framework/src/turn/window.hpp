#pragma once

#include <optional>
#include <string>
#include <vector>

#include "request/token_scale.hpp"
#include "transcript/checkpoint.hpp"

namespace confab {

/// How far back any configured model can see.
class Horizon {
 public:
  /// Adds or replaces a model. `limits` name the cuts that apply to its requests.
  void set(const Model& model, std::vector<std::string> limits);
  /// Changes with each `set`; a window read under another version may be too short.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  /// No request starts before this record.
  [[nodiscard]] Seq oldest(const Checkpoint& checkpoint) const;
  /// No request holds messages that are estimated at more than this.
  [[nodiscard]] std::int64_t tokens(const Checkpoint& checkpoint) const;

 private:
  std::vector<std::pair<Model, std::vector<std::string>>> models_;
  std::uint64_t version_ = 0;
};

TokenScale scale_for(const Checkpoint& checkpoint, std::string_view model);

/// The end of a conversation's log: all that its next turn needs.
struct Window {
  Seq revision = 0;
  /// The latest turn's number.
  std::uint64_t turn = 0;
  Checkpoint checkpoint;
  /// The summary that stands.
  std::optional<Record> summary;
  /// The standing messages of closed turns that are within the horizon, as a model sees them.
  std::vector<Message> history;
  /// The records of the open turn, if there is one.
  std::vector<Record> open_turn;

  /// Follows an append, whose records the checkpoint has seen already.
  void advance(Record record, const Horizon& horizon);
  /// Roughly the memory that it holds.
  [[nodiscard]] std::size_t bytes() const;
};

/// Reads backwards, and no further than the horizon.
Task<Window> read_window(Store& store, const Scope& conversation, const Horizon& horizon);

}  // namespace confab
