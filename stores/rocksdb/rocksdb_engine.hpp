#pragma once

#include <memory>

#include "common/engine.hpp"
#include "common/folder.hpp"

namespace confab::stores {

inline Layout rocksdb_layout() {
  return {.type = "rocksdb", .format = 1, .oldest_release = "0.1.0", .names = {"rocksdb"}};
}

/// Blocks. Null if a reader finds that nothing has been stored yet.
std::unique_ptr<Engine> open_rocksdb_engine(Files& files, Folder folder, bool compression);

}  // namespace confab::stores
