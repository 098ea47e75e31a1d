#pragma once

#include <confab/store.hpp>
#include <memory>

namespace confab {

class Registry;

/// Adds `rocksdb` (the default), `json`, `memory` and `postgres`.
void add_builtin_stores(Registry& registry);

/// An empty store that ends with its object. Its calls finish without suspending.
std::unique_ptr<Store> make_memory_store();
/// Likewise, but it keeps its older records in a temporary file that has no name, so it takes little memory.
std::unique_ptr<Store> make_scratch_store();

}  // namespace confab
