#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "json/lines.hpp"
#include "json/runs.hpp"

/// The text of the index's journal: a line that lists the runs, then the batches of changes made since.
namespace confab::stores {

struct Journal {
  /// With their numbers and sizes alone.
  std::vector<Run> runs;
  Changes changes;
  /// Where the last whole batch ends. What follows is a torn tail.
  std::uint64_t end = 0;
};

/// Throws `store_unreadable` for damage that a crash cannot have left.
Journal read_journal(Lines& lines);

std::string journal_header(Runs runs);
std::string journal_batch(const Changes& changes);

}  // namespace confab::stores
