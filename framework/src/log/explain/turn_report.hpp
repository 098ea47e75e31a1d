#pragma once

#include <confab/text.hpp>
#include <optional>
#include <string>
#include <vector>

#include "log/transcript/record.hpp"
#include "log/transcript/shown_files.hpp"

namespace confab {

/// A passage of an earlier message that a turn's note quoted.
struct Recalled {
  QuoteSource source;
  /// Nothing once it is forgotten or erased, or has expired.
  std::optional<std::string> text;
  /// For a passage of a document: as in `Hit`, while those are known.
  bool is_of_file = false;
  std::string file;
  std::string place;
};

struct ReportedFile : ShownFile {
  /// Empty for an image, and once its message is erased.
  std::string name;
};

/// What a turn's records say of why it went as it did.
struct TurnReport {
  std::uint64_t turn = 0;
  Time time;
  std::optional<std::string> id;
  /// The user's: the one that opened it, and those that joined.
  std::vector<std::string> messages;
  /// Nothing while the turn is open.
  std::optional<TurnEnd> end;
  bool rolled_back = false;
  bool is_parked = false;
  std::size_t recoveries = 0;
  /// The tools that were called, in order.
  std::vector<std::string> tools;
  std::vector<Recalled> recalled;
  std::vector<ReportedFile> files;
  /// The turn of the oldest message in its last request, or 0 if that has been erased.
  std::uint64_t oldest_turn_sent = 0;
  /// The last turn that the request's summary covered; 0 if it had none, or that is no longer known.
  std::uint64_t summarized_through = 0;
};

/// The number of the last record before `turn`, which is 0 for the first; `last_seq` if that turn is yet to come.
Task<Seq> last_record_before_turn(Store& store, Scope conversation, std::uint64_t turn);

/// Reads that turn, by default the last, and little else. Throws `not_found`. What was said before `cutoff` has
/// expired.
Task<TurnReport> read_turn_report(Store& store, Scope conversation, std::optional<std::uint64_t> turn,
                                  std::optional<Time> cutoff = std::nullopt);

std::string as_text(const TurnReport& report);
/// Only how its last request filled the window.
std::string window_as_text(const TurnReport& report);
Json as_json(const TurnReport& report);

}  // namespace confab
