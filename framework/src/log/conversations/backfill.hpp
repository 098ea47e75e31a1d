#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <string>

/// Release 0.1 wrote none of the keys of index_keys.hpp. They are added once, while turns go on. Until then, readers
/// work from the records.
namespace confab {

/// How much of a bot's history is known to be in the index.
enum class Backfill : std::uint8_t {
  /// Only what this release has written.
  none,
  /// All is listed, and what is in no sum is marked.
  listed,
  /// The retractions are marked too.
  done,
};

Task<Backfill> read_backfill(Store& store, std::string bot);

/// Returns once it has come that far, by this call or another's. After a crash it goes on where it was.
Task<> backfill_index(Environment& environment, Store& store, std::string bot, Backfill goal);

/// Says that it is done, for a bot that has no history from an earlier release.
StateWrite mark_backfilled(const std::string& bot);

}  // namespace confab
