#include "config/source_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <cerrno>
#include <confab/error.hpp>
#include <confab/text.hpp>
#include <fstream>
#include <system_error>

#include "base/strings.hpp"
#include "config/yaml_limits.hpp"

namespace confab {
namespace {

constexpr auto npos = std::string_view::npos;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
constexpr std::string_view no_break_space = "\xC2\xA0";

std::vector<std::string> split_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(end);
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(1, text.size()));
  }
  return lines;
}

/// Whether the line ends in `|` or `>`, after which deeper lines are literal text.
bool opens_block_text(std::string_view line) {
  line = trimmed(line.substr(0, line.find(" #")));
  const std::size_t mark = line.find_last_not_of("+-123456789");
  if (line.starts_with('#') || mark == npos || (line[mark] != '|' && line[mark] != '>')) return false;
  return mark == 0 || line[mark - 1] == ' ' || line[mark - 1] == '\t';
}

/// The size of the line's start that is white space of any kind.
std::size_t margin_size(std::string_view line) {
  std::size_t size = 0;
  while (true) {
    const std::string_view rest = line.substr(size);
    if (rest.starts_with(no_break_space)) {
      size += no_break_space.size();
    } else if (rest.starts_with(' ') || rest.starts_with('\t')) {
      ++size;
    } else {
      return size;
    }
  }
}

/// Where a non-breaking space stands for the space after the line's dash or key.
std::size_t false_separator(std::string_view line, std::size_t margin) {
  std::size_t start = margin;
  if (line.substr(start).starts_with('-')) {
    if (line.substr(start + 1).starts_with(no_break_space)) return start + 1;
    start = std::min(line.find_first_not_of(' ', start + 1), line.size());
  }
  const std::size_t colon = line.find(':', start);
  if (colon == npos || !is_plain_name(line.substr(start, colon - start), line.size())) return npos;
  return line.substr(colon + 1).starts_with(no_break_space) ? colon + 1 : npos;
}

}  // namespace

std::string read_config_file(const std::filesystem::path& file) {
  const auto refusal = [&](std::string_view fault) {
    return Error(Errc::invalid_config, fmt::format("{}: {}", file.string(), fault));
  };
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored)) throw refusal("this is a folder; name a bot's YAML file");
  std::ifstream stream(file, std::ios::binary);
  if (!stream && errno == ENOENT) throw refusal("no such file; check the name, or write a bot with `confab init`");

  std::string bytes;
  std::string piece(16 * limits::kib, '\0');
  while (stream && bytes.size() <= limits::yaml_bytes) {
    stream.read(piece.data(), static_cast<std::streamsize>(piece.size()));
    bytes.append(piece, 0, static_cast<std::size_t>(stream.gcount()));
  }
  if (!stream && !stream.eof()) throw refusal("cannot read the file: " + std::generic_category().message(errno));
  return bytes;
}

std::string plain_text_of(std::string bytes, const std::filesystem::path& file) {
  const auto refusal = [&](std::string_view fault) {
    return Error(Errc::invalid_config, fmt::format("{}: {}", file.string(), fault));
  };
  if (bytes.size() > limits::yaml_bytes)
    throw refusal(fmt::format("it is over the limit of {} MiB", limits::yaml_bytes / limits::mib));
  if (valid_utf8(bytes) != bytes || bytes.find('\0') != npos)
    throw refusal("it is not UTF-8; save it as plain text in UTF-8, not as UTF-16 or in a legacy encoding");
  boost::algorithm::erase_first(bytes, byte_order_mark);
  boost::algorithm::replace_all(bytes, "\r\n", "\n");
  std::ranges::replace(bytes, '\r', '\n');
  return bytes;
}

std::optional<SourceText> SourceText::clean(std::string_view bytes, std::size_t tab_width, Faults& faults) {
  if (bytes.size() > limits::yaml_bytes) {
    faults.add({}, fmt::format("the file is over the limit of {} MiB; is it a bot's YAML file?",
                               limits::yaml_bytes / limits::mib));
    return std::nullopt;
  }
  if (bytes.starts_with(byte_order_mark)) bytes.remove_prefix(byte_order_mark.size());

  SourceText source;
  source.lines_ = split_lines(bytes);
  for (std::size_t number = 0; number < source.lines_.size(); ++number) {
    const std::string& line = source.lines_[number];
    const std::string valid = valid_utf8(line);
    if (valid != line) {
      faults.add(source.position(number, std::ranges::mismatch(line, valid).in1 - line.begin()),
                 "this is not valid UTF-8; save the file as UTF-8, not as UTF-16 or in a legacy encoding");
      return std::nullopt;
    }
    const auto control = std::ranges::find_if(line, [](unsigned char byte) { return byte < ' ' && byte != '\t'; });
    if (control != line.end()) {
      faults.add(source.position(number, control - line.begin()),
                 fmt::format("the control character U+{:04X} is not allowed; remove it, and save the file as UTF-8",
                             static_cast<int>(*control)));
      return std::nullopt;
    }
  }
  source.mend_indentation(tab_width, faults);
  return source;
}

void SourceText::mend_indentation(std::size_t tab_width, Faults& faults) {
  // In literal text, what follows the block's own indentation is content, tabs included.
  std::size_t block_indent = npos;
  bool block_starts = false;
  for (std::size_t number = 0; number < lines_.size(); ++number) {
    std::string& line = lines_[number];
    const std::size_t spaces = line.find_first_not_of(' ');
    if (spaces == npos) continue;
    if (spaces >= block_indent) {
      if (std::exchange(block_starts, false)) block_indent = spaces;
      continue;
    }
    const std::size_t margin = margin_size(line);
    if (margin == line.size()) {
      line.clear();
      continue;
    }

    const bool is_comment = line[margin] == '#';
    if (line[spaces] == '\t' && !is_comment) {
      faults.add(position(number, spaces), "a tab is used for indentation, which YAML forbids; indent with spaces");
      had_tabs_ = true;
    } else if (spaces < margin && !is_comment) {
      faults.add(position(number, spaces),
                 "a non-breaking space (U+00A0) is used for indentation, as happens in text copied from a web page; "
                 "indent with plain spaces");
    }
    for (std::size_t at = 0; (at = false_separator(line, margin)) != npos;) {
      faults.add(position(number, at), "this is a non-breaking space (U+00A0); type a plain space");
      line.replace(at, no_break_space.size(), " ");
    }
    const auto tabs = static_cast<std::size_t>(std::ranges::count(line.substr(0, margin), '\t'));
    const std::size_t indent = position(number, margin).column - 1 + (tabs * (tab_width - 1));
    line.replace(0, margin, indent, ' ');

    if (indent >= block_indent && !is_comment) continue;
    block_starts = opens_block_text(line);
    block_indent = block_starts ? indent + 1 : npos;
  }
}

Position SourceText::position(std::size_t line, std::size_t byte) const {
  if (lines_.empty()) return {};
  if (line >= lines_.size()) return position(lines_.size() - 1, npos);
  const std::string_view start = std::string_view(lines_[line]).substr(0, byte);
  // Counting for each value of one enormous line would take quadratic time.
  const std::string_view counted = start.substr(0, limits::kib);
  const auto continuations = std::ranges::count_if(counted, [](unsigned char c) { return (c & 0xC0U) == 0x80U; });
  return {static_cast<int>(line + 1), static_cast<int>(start.size() + 1) - static_cast<int>(continuations)};
}

}  // namespace confab
