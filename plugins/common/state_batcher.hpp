#pragma once

#include <confab/state.hpp>
#include <functional>
#include <map>
#include <memory>
#include <string>

namespace confab::spending {

/// Updates of one key that many coroutines change at once. Left to `State::update`, all but one would lose each round
/// of compare-and-set. Here those that arrive during a write share the next one.
class StateBatcher {
 public:
  explicit StateBatcher(std::string key) : key_(std::move(key)) {}

  /// As `State::update`. Calls with the same `owner` must pass the same scope's state. Others depend on this write, so
  /// the calling task cannot be cancelled from here on.
  Task<> update(State state, std::string owner, std::function<void(Json&)> change);

 private:
  struct Batch;

  std::string key_;
  /// Only for owners with a write under way.
  std::map<std::string, std::shared_ptr<Batch>> latest_;
};

}  // namespace confab::spending
