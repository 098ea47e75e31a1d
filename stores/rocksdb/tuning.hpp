#pragma once

#include <rocksdb/options.h>

namespace confab::stores {

/// Options for a database that opens quickly and stays within a few MiB of memory, whatever its size.
rocksdb::Options tuned_options(bool compression);

}  // namespace confab::stores
