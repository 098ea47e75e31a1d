#pragma once

#include <rocksdb/file_system.h>

#include <functional>
#include <memory>

#include "common/folder.hpp"

namespace confab::stores {

/// Lets RocksDB reach the disk through `files` alone, so that its files are private and a test can fail or crash it.
/// RocksDB's deletions go to `discard`, which is called from any thread.
std::shared_ptr<rocksdb::FileSystem> make_rocksdb_disk(Files& files, std::function<void(const Path&)> discard);

}  // namespace confab::stores
