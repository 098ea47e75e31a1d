#pragma once

#include <confab/registry.hpp>
#include <functional>
#include <string>
#include <vector>

namespace confab::testing {

struct StoreUnderTest {
  /// The `store` of a bot's file, with its `load` if it comes from a module. Paths start from the current folder.
  ///
  /// Each promise needs an empty store. It gets a new `StoreSetup::default_folder`, which `${FOLDER}` also names, and
  /// `${UNIQUE}` is a new name of lower-case letters, digits and `_`, as for a database's schema.
  std::string yaml;
  /// Adds the store's type, if no module does.
  std::function<void(Registry&)> add;
  /// What it holds outlives the `Store` object, so that reopening it, and a reader beside the writer, are tried too.
  bool durable = true;
  /// Its files are in that folder and not compressed, so that they can be searched for what `scrub` must remove.
  bool has_plain_files = false;
};

/// Tries each promise of `Store`, with real threads, files and network. Returns a line for each that is broken: the
/// promise, and what did not hold. Throws if the YAML is wrong or the store does not open.
[[nodiscard]] std::vector<std::string> check_store_contract(const StoreUnderTest& store);

}  // namespace confab::testing
