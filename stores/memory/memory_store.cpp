#include <confab_stores/stores.hpp>

#include "common/embedded_store.hpp"
#include "memory/memory_engine.hpp"

namespace confab {

// In a file of its own, so that a program which wants only this store links neither RocksDB's nor the options' code.
std::unique_ptr<Store> make_memory_store() {
  return stores::make_embedded_store(stores::make_memory_engine(), Access::write, nullptr);
}

}  // namespace confab
