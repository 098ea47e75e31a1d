#pragma once

#include <memory>

#include "common/engine.hpp"

namespace confab::stores {

/// Never blocks, and serves one thread.
std::unique_ptr<Engine> make_memory_engine();

}  // namespace confab::stores
