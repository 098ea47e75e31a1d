#pragma once

#include "support/forwarding_store.hpp"

namespace confab::simulation {

/// Lets two bots use one store as nodes do: each waits for the other's claims, and keeps nothing idle.
class SharedStore : public testing::ForwardingStore {
 public:
  using ForwardingStore::ForwardingStore;

  [[nodiscard]] bool is_shared() const override { return true; }
  SearchIndex* search_index() override { return real_.search_index(); }
};

}  // namespace confab::simulation
