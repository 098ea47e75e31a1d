#pragma once

#include <deque>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bot/service/history.hpp"

namespace confab::cases {

/// A stored conversation, as a case.
struct StoredCase {
  /// What goes under its name in the file.
  Json content;
  /// The model's, by the number of their entry in `turns`.
  std::map<int, std::deque<Reply>> replies;
  /// The bytes of each path that it has under `files`.
  std::map<std::string, std::string> files;
  /// For people: what a case cannot hold.
  std::vector<std::string> left_out;
};

/// Of the standing turns that completed or are parked, or of the last `most` of them. `files_folder` begins each path.
/// Throws `not_found` if there is none, and `too_large` for more than a file of cases can hold.
Task<StoredCase> read_stored_case(const History& history, Scope conversation, std::optional<std::uint64_t> most,
                                  std::string files_folder);

}  // namespace confab::cases
