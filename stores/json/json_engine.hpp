#pragma once

#include <memory>

#include "common/engine.hpp"
#include "common/folder.hpp"

namespace confab::stores {

Layout json_layout();

/// Blocks. Null if a reader finds that nothing has been stored yet.
std::unique_ptr<Engine> open_json_engine(Environment& environment, Folder folder);

}  // namespace confab::stores
