#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace confab::stores {

/// A line of the index: `["key",value]`, or `["key"]` for a removal.
struct Entry {
  std::string key;
  /// Points into the line that was parsed.
  std::optional<std::string_view> value;

  /// Returns false if `line` is not an entry.
  bool parse(std::string_view line);
};

void append_entry(std::string& out, std::string_view key, std::optional<std::string_view> value);

}  // namespace confab::stores
