#include "log/foreign/values.hpp"

#include <array>
#include <confab/error.hpp>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/strings.hpp"
#include "log/history/json_scanner.hpp"

namespace confab::foreign {

Json parse_leniently(std::string_view text) {
  try {
    return parse_piece(text);
  } catch (const Error&) {
    // Each escape is matched, so that the second half of an escaped backslash starts none.
    static const RE2 escape(R"((?i)(\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|\\ud[89a-f][0-9a-f]{2}|\\\\))");
    constexpr std::string_view replacement = R"(\ufffd)";
    return parse_piece(replace_each(text, escape, [&](std::string_view found) {
      return std::string(found.size() == replacement.size() ? replacement : found);
    }));
  }
}

const Json& member(const Json& object, std::string_view key) {
  static const Json null;
  const auto found = object.find(key);
  return found == object.end() ? null : *found;
}

std::string text_at(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  if (value.is_string()) return value.get<std::string>();
  return value.is_number_integer() ? dump_json(value) : "";
}

std::span<const Json> list_at(const Json& object, std::string_view key) {
  const Json& value = member(object, key);
  return value.is_array() ? std::span<const Json>(value.get_ref<const Json::array_t&>()) : std::span<const Json>();
}

std::uint64_t short_digest(std::string_view text) { return std::stoull(digest(text, 13), nullptr, 16); }

void add_paragraph(std::string& text, std::string_view paragraph) {
  if (!is_blank(paragraph)) text.append(text.empty() ? "" : "\n\n").append(paragraph);
}

std::string replace_each(std::string_view text, const RE2& pattern,
                         const std::function<std::string(std::string_view)>& replace) {
  std::string result;
  std::array<re2::StringPiece, 2> found;
  std::size_t from = 0;
  while (pattern.Match({text.data(), text.size()}, from, text.size(), RE2::UNANCHORED, found.data(), found.size())) {
    const auto start = static_cast<std::size_t>(found[0].data() - text.data());
    result.append(text.substr(from, start - from)).append(replace({found[1].data(), found[1].size()}));
    from = start + found[0].size();
  }
  return result.append(text.substr(from));
}

FileSource text_of_file(std::string name, std::string text) {
  if (is_blank(text)) return {.name = std::move(name)};
  if (name.empty()) name = "pasted";
  if (!name.ends_with(".txt") && !name.ends_with(".md")) name += ".txt";
  return {.name = std::move(name), .bytes = std::make_shared<const std::string>(std::move(text))};
}

}  // namespace confab::foreign
