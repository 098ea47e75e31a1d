#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/faults.hpp"

namespace confab {

/// The bytes of a bot's file, up to just past the limit on its size. Throws `invalid_config`.
std::string read_config_file(const std::filesystem::path& file);

/// The `bytes` of `file`, which people type, without a byte-order mark and with plain line ends. Throws
/// `invalid_config` if they are too many, or not UTF-8.
std::string plain_text_of(std::string bytes, const std::filesystem::path& file);

/// A file's text as the YAML parser is given it.
class SourceText {
 public:
  /// Drops a byte-order mark and unifies line ends. Reports indentation that is not spaces and mends it, a tab as
  /// `tab_width` spaces, so that the rest of the file can be checked too. Returns nothing for what is not text.
  static std::optional<SourceText> clean(std::string_view bytes, std::size_t tab_width, Faults& faults);

  [[nodiscard]] const std::vector<std::string>& lines() const { return lines_; }
  /// Whether the width of a tab had to be guessed.
  [[nodiscard]] bool had_tabs() const { return had_tabs_; }
  /// Both are counted from 0.
  [[nodiscard]] Position position(std::size_t line, std::size_t byte) const;

 private:
  void mend_indentation(std::size_t tab_width, Faults& faults);

  std::vector<std::string> lines_;
  bool had_tabs_ = false;
};

}  // namespace confab
