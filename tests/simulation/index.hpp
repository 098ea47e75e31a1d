#pragma once

#include <confab/store.hpp>
#include <string>

#include "simulation/world.hpp"

namespace confab::simulation {

/// For a store that nobody writes to. Each conversation is in just the lists that its records call for, once, and has
/// its retractions marked. No key names one that is gone, unless its erasure is marked as unfinished. The daily sums,
/// with what is marked as due, are those of all records.
Task<> check_index(World& world, Store& store, std::string bot);

}  // namespace confab::simulation
