#pragma once

#include <confab/store.hpp>
#include <memory>
#include <string>

#include "postgres/connection.hpp"

namespace confab::stores::postgres {

struct Settings {
  Database database;
  /// See `StoreSetup::node_url`.
  std::string address;
  std::size_t connections = 1;
  Duration lease;
  Duration timeout;
};

/// Null if a reader finds no store.
Task<std::unique_ptr<Store>> open_store(Environment& environment, Settings settings);

}  // namespace confab::stores::postgres
