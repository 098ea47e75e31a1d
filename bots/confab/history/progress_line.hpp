#pragma once

#include <confab/environment.hpp>
#include <cstdint>
#include <optional>
#include <string_view>

namespace confab {

/// Shows on stderr how far a long operation is: a terminal gets one line that updates, anything else a line every
/// few seconds. An operation that ends quickly shows nothing.
class ProgressLine {
 public:
  explicit ProgressLine(const Clock& clock);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  /// Cheap enough to call for each record.
  void update(std::string_view what, std::uint64_t count);
  /// Adds to later lines how much of the input has been read.
  void set_read(std::uint64_t bytes, std::uint64_t size);
  /// Makes room for other output on a terminal.
  void clear();

 private:
  const Clock& clock_;
  bool is_updating_;
  Time shown_at_;
  bool is_shown_ = false;
  std::optional<std::uint64_t> percent_;
};

}  // namespace confab
