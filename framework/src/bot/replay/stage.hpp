#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "bot/rehearsal/rehearsal.hpp"
#include "bot/replay/replay.hpp"
#include "bot/replay/scratch_history.hpp"
#include "bot/replay/script.hpp"

namespace confab::replay {

/// Whether all that the entry does in a turn stays within that turn's conversation, its guards aside.
bool keeps_to_conversation(const PluginConfig& entry);

/// One file's bot, on a store of its own, which is taken through recorded turns.
class Stage {
 public:
  /// `config` is one of the plan's two. All must outlive it.
  Stage(Environment& environment, Store& real, const Plan& plan, const Config& config, Evidence& evidence);

  Task<> open();
  Task<> close();
  Task<> play(const RecordedTurn& turn, Script::Watcher watch = {});
  /// Frees what is kept of a conversation or an owner that no later turn can reach.
  Task<> erase(Scope scope) { return history_->erase(std::move(scope)); }

  [[nodiscard]] const Totals& totals() const { return totals_; }
  /// Of the latest turn that was replayed.
  [[nodiscard]] const Choice& latest_choice() const { return latest_choice_; }
  [[nodiscard]] bool has_made_up_summary(const Scope& conversation) const {
    return with_made_up_summaries_.contains(conversation);
  }
  [[nodiscard]] bool has_guards() const { return !engine_.assembly().guards.empty(); }
  [[nodiscard]] bool has_unlisted_tools() const { return has_unlisted_tools_; }
  [[nodiscard]] const SealedEnvironment& environment() const { return environment_; }

 private:
  StandIns stand_ins();
  [[nodiscard]] Script& script() const;
  std::vector<Tool> missing_tools();
  void adopt_recorded_windows(const RecordedTurn& turn);
  Task<> prepare_memories(const RecordedTurn& turn, const Window& window);
  Task<> run_turn(const RecordedTurn& turn, Script& script);
  /// `first_part` is the turn up to its end or its parking.
  Task<> add_up(const RecordedTurn& turn, const Progress& first_part);

  const Plan& plan_;
  Evidence& evidence_;
  SealedEnvironment environment_;
  Counter counter_;
  Script::Props props_;
  Script* script_ = nullptr;
  bool has_unlisted_tools_ = false;
  std::unique_ptr<Store> scratch_;
  Rehearsal rehearsal_;
  Engine& engine_;
  std::unique_ptr<ScratchHistory> history_;
  Totals totals_;
  Choice latest_choice_;
  std::set<Scope> with_made_up_summaries_;
};

}  // namespace confab::replay
