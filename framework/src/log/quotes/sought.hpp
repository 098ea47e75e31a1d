#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "log/quotes/forgettings.hpp"

namespace confab {

/// The forgotten facts to look for in what was written from `start` to `end`. It refers to `forgettings`.
///
/// One word of a longer fact may be there by chance, as "python" is for "Likes Python." So in a code block, and before
/// the fact was known, a single word counts only if it has a digit or stands alone.
class Sought {
 public:
  /// With an `end_user`, only that one's facts.
  Sought(const Forgettings& forgettings, Time start, Time end,
         std::optional<std::string_view> end_user = std::nullopt) {
    for (const Forgetting& one : forgettings.list) {
      if (end_user && one.end_user() != *end_user) continue;
      if (one.at >= start && !one.trace.rare.empty()) (end >= one.since() ? known_ : later_).push_back(&one.trace);
    }
  }

  /// As `without_traces` and `has_traces`.
  [[nodiscard]] std::string taken_from(std::string_view text) const;
  [[nodiscard]] bool is_in(std::string_view text) const;
  /// Also sees through the escapes of JSON.
  [[nodiscard]] bool is_in_data(const std::string& data) const;

 private:
  std::vector<const Trace*> known_;
  std::vector<const Trace*> later_;
};

}  // namespace confab
