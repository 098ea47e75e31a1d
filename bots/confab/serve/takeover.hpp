#pragma once

#include <set>

#include "serve/node.hpp"

namespace confab::serve {

/// Finishes the open turns that nobody is running: those of a crash, of a dead node, or of a store that failed.
class Takeover {
 public:
  explicit Takeover(Node& node) : node_(node) {}

  /// Looks for them until it is cancelled.
  Task<> keep_looking();
  void start(const Scope& conversation);

 private:
  Task<> look(std::string bot);

  Node& node_;
  std::set<Scope> under_way_;
  /// Left alone, since they would fail and be logged on each look.
  std::set<Scope> damaged_;
  Signal has_room_;
};

}  // namespace confab::serve
