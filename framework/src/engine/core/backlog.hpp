#pragma once

#include <confab/async.hpp>
#include <set>
#include <vector>

#include "log/search/indexing.hpp"

namespace confab {

/// Keeps the index of words up to date for turns, which must not wait for the whole of it.
class Backlog {
 public:
  explicit Backlog(Environment& environment) : tasks_(environment) {}

  /// Takes in a small backlog now, and a large one in the background. Returns whether `within` is all indexed.
  /// `here` is the conversation that asks.
  Task<bool> take_in(Store& store, SearchIndex& index, const std::vector<Scope>& within, const Spared& here);
  /// Breaks off. What has been indexed stays.
  Task<> close();

 private:
  std::set<Scope> under_way_;
  TaskGroup tasks_;
};

}  // namespace confab
