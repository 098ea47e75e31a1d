#pragma once

#include <deque>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "bot/replay/recorded_turn.hpp"
#include "engine/api/engine.hpp"

namespace confab::replay {

/// Writes to a rehearsed bot's store all that does not come from running its turns.
class ScratchHistory {
 public:
  /// `real` is only read.
  ScratchHistory(Engine& engine, Store& real) : engine_(engine), real_(real), scratch_(engine.store()) {}

  /// For a turn that is `context`. Its records keep their numbers, so its cuts, summaries and quotes hold.
  Task<> copy_as_it_is(const RecordedTurn& turn);
  /// A turn would not wait for a long context to be indexed, and so would recall less than it did.
  Task<> index_context();
  /// For one that is `given`.
  Task<> copy_messages(const RecordedTurn& turn);
  /// Before any turn: brings in its files, and what its owner has had the bot forget.
  Task<> bring_belongings(const RecordedTurn& turn);
  /// Gives `plugin` the facts that it had of `person` by `now`, and has not forgotten since.
  Task<> bring_facts(std::string person, std::string plugin, Time now);
  /// Call it when the copy of `turn` is about to start at `start`, so that it can be undone.
  void note_start(const RecordedTurn& turn, Seq start);
  /// Undoes turns and chooses models, as was done after `turn`.
  Task<> apply_sequel(const RecordedTurn& turn);

  /// Nothing more follows in that conversation.
  void forget(const Scope& conversation) { copies_.erase(conversation); }
  /// Erases a conversation, or all of an owner's.
  Task<> erase(Scope scope);

 private:
  struct Copy {
    /// While its records are copied as they are.
    Checkpoint checkpoint;
    Seq same_through = 0;
    /// Where its latest standing turns start: in the original, and here.
    std::deque<std::pair<Seq, Seq>> starts;
  };

  Task<> commit(Scope conversation, Commit commit);

  Engine& engine_;
  Store& real_;
  Store& scratch_;
  std::map<Scope, Copy> copies_;
  std::set<Scope> unindexed_owners_;
  std::size_t erasures_ = 0;
  /// By person and key: when the next fact was made.
  std::map<std::pair<std::string, std::string>, Time> facts_due_;
};

/// What opens the copy of `turn`. Messages that joined it later are there from the start.
Commit opening_of(const RecordedTurn& turn);

}  // namespace confab::replay
