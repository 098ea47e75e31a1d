#pragma once

#include <confab/plugin.hpp>
#include <cstddef>
#include <string>

namespace confab::memory {

struct Learning {
  std::string model;
  /// In turns of one person.
  std::size_t every = 0;
  std::size_t max_facts = 0;
};

/// Has a model pick facts from each person's private messages, after their turns.
void add_learning(PluginSetup& setup, Learning learning);

}  // namespace confab::memory
