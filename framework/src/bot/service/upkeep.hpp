#pragma once

#include <set>

#include "bot/service/service.hpp"

namespace confab {

/// What a served bot does unasked, from its construction until `stop`.
class Upkeep {
 public:
  explicit Upkeep(BotService& bot);
  Task<> stop();

  /// Starts to finish an open turn that nobody is running: that of a crash, of a dead node, or of a store that failed.
  void take_over(const Scope& conversation);
  /// A scrub takes as long as reading the store, so it serves all the erasures since the one before, and takes at most
  /// a tenth of the time.
  Task<> request_scrub();
  Task<> scrub_if_due();
  /// Without waiting for the next hourly try, as when a reload may have mended a key.
  void finish_erasing_now();

 private:
  Task<> repeat(Duration pause, std::string_view what, Task<> (Upkeep::*job)());
  Task<> take_over_open_turns();
  Task<> finish_erasing();
  Task<> sweep_files();
  Task<> tend_index();
  Task<> settle_lists();
  Task<> keep_scrubbing();

  BotService& bot_;
  Environment& environment_;
  Store& store_;
  Scope everyone_;
  std::set<Scope> taken_over_;
  /// Left alone, since they would fail and be logged on each look.
  std::set<Scope> damaged_;
  Signal has_room_;
  Signal scrub_requested_;
  TaskGroup tasks_;
};

}  // namespace confab
