#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "search/sqlite.hpp"

namespace confab::stores {

/// The entries of `words` with the ids `first` to `last` that hold all the `required` words.
struct Stretch {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
  std::vector<std::string> required;
  /// In words.
  double mean_length = 1;
};

/// The ids of the entries that BM25 ranks best for any of `words`, best first. FTS5's own ranking reads every posting
/// of every word. This reads a bounded number: all of a rare word's, the newest of a common one's, and where two
/// words meet, the rarest pairs first.
std::vector<std::uint64_t> quick_matches(sqlite::Connection& connection, std::span<const Stretch> stretches,
                                         std::span<const std::string> words, std::size_t limit);

}  // namespace confab::stores
