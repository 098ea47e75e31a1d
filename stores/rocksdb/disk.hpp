#pragma once

#include <rocksdb/env.h>

#include <functional>
#include <memory>

#include "common/folder.hpp"
#include "rocksdb/doubtful_tails.hpp"

namespace confab::stores {

/// Lets RocksDB reach the disk through `files` alone, so that its files are private and a test can fail or crash it.
/// RocksDB's deletions go to `discard`, which is called from any thread.
std::unique_ptr<rocksdb::Env> make_rocksdb_env(Files& files, DoubtfulTails& tails,
                                               std::function<void(const Path&)> discard);

}  // namespace confab::stores
