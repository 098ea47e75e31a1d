#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "common/engine.hpp"
#include "common/folder.hpp"

namespace confab::stores {

/// A file of entries, sorted by key, that never changes.
struct Run {
  static std::string name_of(std::uint64_t number) { return std::to_string(number) + ".run"; }

  std::uint64_t number = 0;
  std::uint64_t size = 0;
  Path path;
  std::shared_ptr<const File> file;
};

/// Runs are listed oldest first, and a newer entry hides an older one.
using Runs = std::span<const Run>;

std::optional<std::string> find_value(Runs runs, std::string_view key);

/// Visits, in order and until `visit` returns false, the newest entry of each key from `from` on, removals included.
/// `recent` is newer than all runs.
void merge(Runs runs, const Changes& recent, std::string_view from,
           const std::function<bool(std::string_view key, std::optional<std::string_view> value)>& visit);

}  // namespace confab::stores
