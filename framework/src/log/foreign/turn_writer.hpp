#pragma once

#include <optional>
#include <string>
#include <vector>

#include "log/foreign/format.hpp"
#include "log/foreign/ledger.hpp"
#include "log/foreign/turn_files.hpp"
#include "log/history/draft.hpp"
#include "log/history/import.hpp"

namespace confab::foreign {

/// Adds messages to the end of a conversation, new or not. Each write has whole turns and their marks, so after a
/// crash a second import carries on.
class TurnWriter {
 public:
  TurnWriter(Environment& environment, Store& store, const Scope& conversation, std::string title, Ledger& ledger,
             const ImportOptions& options, ImportTally& tally);

  /// With `keeps_place`, words stand for a user's message of which nothing else is left, so that its reply has a turn.
  /// Throws `already_exists` if the conversation's last turn is unfinished.
  Task<> add(Said said, Time time, Mark mark, bool keeps_place);
  /// Returns whether anything was added.
  Task<bool> finish();

 private:
  Task<> begin();
  Task<> end_turn();
  void add_record(Time time, Record::Body body);
  Task<> write();

  Store& store_;
  Scope conversation_;
  /// Until it is written.
  std::string title_;
  Ledger& ledger_;
  ImportTally& tally_;
  TurnFiles files_;

  bool has_begun_ = false;
  Seq seq_ = 0;
  std::uint64_t turn_ = 0;
  Checkpoint checkpoint_;
  bool has_new_checkpoint_ = false;
  std::vector<MessageFields> messages_;
  std::vector<Mark> marks_;
  std::size_t turn_bytes_ = 0;
  Batch batch_;
};

}  // namespace confab::foreign
