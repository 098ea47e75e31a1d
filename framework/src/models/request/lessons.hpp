#pragma once

#include <confab/provider.hpp>
#include <functional>

namespace confab {

/// Keeps what has been learned of one model from one process to the next, as a JSON object.
struct Lessons {
  std::function<Task<Json>()> recall;
  /// Replaces it, in the background.
  std::function<void(Json)> keep;
};

/// What confab's own providers may find their `ModelCall` to be.
class LearningCall : public ModelCall {
 public:
  /// The provider has no more need of the request's `messages`. Returns whether they may lack some from now on.
  virtual bool let_history_go() { return false; }

  /// Empty outside a turn.
  Lessons lessons;
};

}  // namespace confab
