#include "chat/folds.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "console/printable.hpp"

namespace confab::cli {
namespace {

// libedit cannot show more than fits on the screen.
constexpr std::size_t max_open_lines = 6;
constexpr std::size_t max_open_bytes = 600;
constexpr std::string_view label_start = "[paste ";

}  // namespace

std::string Folds::fold(std::string text) {
  const auto lines = static_cast<std::size_t>(std::ranges::count(text, '\n')) + (text.ends_with('\n') ? 0 : 1);
  if (lines <= max_open_lines && text.size() <= max_open_bytes && printable(text) == text) return text;

  const std::string size = lines > 1 ? fmt::format("{} lines", lines) : fmt::format("{} bytes", text.size());
  std::string label = fmt::format("{}{}: {}]", label_start, texts_.size() + 1, size);
  texts_.emplace(label, std::move(text));
  return label;
}

std::string Folds::unfold(std::string_view line) const {
  std::string text;
  for (std::size_t start = 0; (start = line.find(label_start)) != std::string_view::npos;) {
    text += line.substr(0, start);
    line.remove_prefix(start);
    const auto found = texts_.find(line.substr(0, line.find(']') + 1));
    text += found == texts_.end() ? label_start : found->second;
    line.remove_prefix(found == texts_.end() ? label_start.size() : found->first.size());
  }
  return text += line;
}

}  // namespace confab::cli
