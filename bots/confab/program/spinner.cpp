#include "program/spinner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "console/printable.hpp"

namespace confab::cli {
namespace {

constexpr std::size_t frames_per_second = 10;
constexpr std::size_t row_width = 32;
constexpr std::string_view save_cursor = "\0337";
constexpr std::string_view restore_cursor = "\0338";
constexpr auto frames = std::to_array<std::string_view>({"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"});

}  // namespace

Spinner::Spinner(Clock& clock)
    : clock_(clock), enabled_(is_capable_terminal(Stream::out) && is_capable_terminal(Stream::err)) {}

void Spinner::start(std::string label) {
  label_ = std::move(label);
  if (enabled_ && !alarm_) draw_later();
}

void Spinner::stop() {
  if (alarm_) clock_.cancel_alarm(*std::exchange(alarm_, std::nullopt));
  if (std::exchange(frames_drawn_, 0) > 0) write_err(erase_from(0));
}

void Spinner::draw_later() {
  alarm_ = clock_.set_alarm(Duration(1000 / frames_per_second), [this] { draw(); });
}

void Spinner::draw() {
  std::string row = fmt::format("{} {}", frames[frames_drawn_ % frames.size()], label_);
  const std::size_t seconds = ++frames_drawn_ / frames_per_second;
  if (seconds >= 2) row += fmt::format(" {}s · Ctrl-C stops", seconds);
  // A row that wrapped could not be drawn over.
  const std::size_t room = std::max<std::size_t>(terminal_size(Stream::err).columns, 3) - 2;
  const std::size_t width = std::min(room, row_width);
  const std::string drawn = style_.paint(Tone::dim, fmt::format("{:{}}", printable_line(row, width), width));
  // The cursor stays behind the row, so that what is typed meanwhile can be seen.
  write_err(frames_drawn_ == 1 ? erase_from(0) + drawn : fmt::format("{}\r{}{}", save_cursor, drawn, restore_cursor));
  draw_later();
}

}  // namespace confab::cli
