#include "bot/replay/replay.hpp"

#include <algorithm>
#include <set>

#include "bot/replay/assumptions.hpp"
#include "bot/replay/past.hpp"
#include "bot/replay/sampler.hpp"
#include "bot/replay/stage.hpp"

namespace confab::replay {
namespace {

bool has_far_reaching_plugin(const Plan& plan, std::string_view except) {
  for (const auto* entries : {&plan.before.plugins, &plan.before.tools, &plan.after.plugins, &plan.after.tools}) {
    for (const PluginConfig& entry : *entries) {
      if (!keeps_to_conversation(entry) && entry.type->name != except) return true;
    }
  }
  return false;
}

/// Awaits `work` between opening and closing `stage`.
Task<> with_open(Stage& stage, std::function<Task<>()> work) {
  std::optional<Error> failure = co_await attempt(stage.open());
  if (!failure) failure = co_await attempt(work());
  co_await stage.close();
  if (failure) throw Error(*failure);
}

class Replay {
 public:
  Replay(Environment& environment, Store& store, const Plan& plan)
      : environment_(environment),
        store_(store),
        plan_(plan),
        before_(environment, store, plan, plan.before, evidence_),
        after_(environment, store, plan, plan.after, evidence_),
        recalls_(has_far_reaching_plugin(plan, {})),
        sampler_(plan.samples) {}

  Task<Report> run() {
    // Going through one conversation at a time keeps its window in memory, and lets the others be erased.
    sway_ = recalls_ ? Sway::person : Sway::conversation;
    if (before_.has_guards() || after_.has_guards() || has_far_reaching_plugin(plan_, "memory")) sway_ = Sway::everyone;
    past_ = co_await survey(environment_, store_, plan_, sway_, recalls_);
    co_await calibrate();
    co_await with_open(before_, [this] { return with_open(after_, [this] { return compare(); }); });
    report_.before = before_.totals();
    report_.after = after_.totals();
    if (report_.turns > 0) report_.assumptions = assumptions_of(plan_, evidence_, before_, after_);
    report_.samples = sampler_.take();
    co_return std::move(report_);
  }

 private:
  /// `play` returns whether to go on.
  Task<> for_each_turn(std::vector<Stage*> stages, std::function<Task<bool>(const RecordedTurn&)> play) {
    Threads::Reader threads(*past_.threads);
    while (const Thread* first = co_await threads.peek()) {
      TurnMerger turns(store_, plan_.before, past_, threads, first->group);
      std::set<Scope> owners;
      while (const std::optional<RecordedTurn> turn = co_await turns.next()) {
        evidence_.anchors.clear();
        if (!co_await play(*turn)) co_return;
        if (sway_ != Sway::everyone) {
          owners.insert({turn->conversation.bot, turn->conversation.owner});
        } else if (turn->is_last && !recalls_) {
          for (Stage* stage : stages) co_await stage->erase(turn->conversation);
        }
      }
      for (const Scope& owner : owners) {
        for (Stage* stage : stages) co_await stage->erase(owner);
      }
    }
  }

  void note_sizes(const RecordedTurn& turn) {
    for (const std::string& summary : turn.summaries) evidence_.summary_bytes += static_cast<double>(summary.size());
    evidence_.summaries += std::ssize(turn.summaries);
    if (turn.replies.empty()) return;
    evidence_.reply_bytes += static_cast<double>(turn.replies.back().message.text().size());
    ++evidence_.replies;
  }

  /// Learns from the first turns, so that these are counted as well as later ones.
  Task<> calibrate() {
    constexpr int enough_turns = 500;
    Stage trial(environment_, store_, plan_, plan_.before, evidence_);
    int turns = 0;
    const auto play = [&](const RecordedTurn& turn) -> Task<bool> {
      if (plan_.on_progress) plan_.on_progress(0, past_.turns);
      note_sizes(turn);
      co_await trial.play(turn);
      co_return turn.use != RecordedTurn::Use::replayed || ++turns < enough_turns;
    };
    co_await with_open(trial, [&] { return for_each_turn({&trial}, play); });
    evidence_.doubts = {};
  }

  void count_in(const RecordedTurn& turn) {
    for (const Call& call : turn.calls) report_.recorded.add(call);
    if (turn.use == RecordedTurn::Use::replayed) {
      report_.from = report_.turns == 0 ? turn.time() : std::min(report_.from, turn.time());
      report_.to = std::max(report_.to, turn.time());
      ++report_.turns;
      if (under_way_.insert(turn.conversation).second) ++report_.conversations;
    }
    if (turn.is_last) under_way_.erase(turn.conversation);
  }

  Task<> compare() {
    std::uint64_t done = 0;
    co_await for_each_turn({&before_, &after_}, [&](const RecordedTurn& turn) -> Task<bool> {
      note_sizes(turn);
      count_in(turn);
      co_await before_.play(turn);
      co_await sampler_.play(after_, turn);
      if (plan_.on_progress) plan_.on_progress(std::min(++done, past_.turns), past_.turns);
      co_return true;
    });
  }

  Environment& environment_;
  Store& store_;
  const Plan& plan_;
  Evidence evidence_;
  Stage before_;
  Stage after_;
  /// A turn may look into its person's other conversations.
  bool recalls_;
  Sway sway_ = Sway::conversation;
  Sampler sampler_;
  Past past_;
  std::set<Scope> under_way_;
  Report report_;
};

}  // namespace

Task<Report> run(Environment& environment, Store& store, const Plan& plan) {
  Replay replay(environment, store, plan);
  co_return co_await replay.run();
}

}  // namespace confab::replay
