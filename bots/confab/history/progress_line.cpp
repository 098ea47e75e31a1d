#include "history/progress_line.hpp"

#include <fmt/format.h>

#include <chrono>

#include "console/output.hpp"
#include "console/style.hpp"
#include "history/wording.hpp"

namespace confab {

ProgressLine::ProgressLine(const Clock& clock)
    : clock_(clock), is_updating_(is_capable_terminal(Stream::err)), shown_at_(clock.now()) {}

void ProgressLine::update(std::string_view what, std::uint64_t count) {
  const Time now = clock_.now();
  if (std::chrono::abs(now - shown_at_) < Duration(is_updating_ ? 200 : 2000)) return;
  shown_at_ = now;
  std::string line = fmt::format("{} {}", grouped(count), what);
  if (percent_) line += fmt::format(" ({}% of the file)", *percent_);
  write_err(is_updating_ ? erase_from(0) + line : line + "\n");
  is_shown_ = is_updating_;
}

void ProgressLine::set_read(std::uint64_t bytes, std::uint64_t size) {
  percent_ = bytes < size ? std::optional(bytes * 100 / size) : std::nullopt;
}

void ProgressLine::clear() {
  if (std::exchange(is_shown_, false)) write_err(erase_from(0));
}

}  // namespace confab
