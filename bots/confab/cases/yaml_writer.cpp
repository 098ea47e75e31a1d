#include "cases/yaml_writer.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <confab/error.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "cases/case_file.hpp"
#include "config/scalars.hpp"

namespace confab::cases {
namespace {

/// Bare where that surely reads back as the same text, and else in double quotes.
std::string yaml_scalar(const std::string& text) {
  static const RE2 bare(R"([\pL/][\pL\pN\pM _.,;!?'()/@%+=-]*)");
  static const RE2 visible(R"([\pL\pN\pM\pP\pS ])");
  if (RE2::FullMatch(text, bare) && !text.ends_with(' ') && !parse_boolean(text) && typed_json(text) == Json(text))
    return text;
  std::string quoted = "\"";
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view from = rest;
    const auto code = static_cast<std::uint32_t>(take_character(rest));
    const std::string character(from.substr(0, from.size() - rest.size()));
    if (code == '"' || code == '\\') {
      quoted += '\\' + character;
    } else if (code == '\n') {
      quoted += "\\n";
    } else if (RE2::FullMatch(character, visible)) {
      quoted += character;
    } else {
      quoted += code > 0xFFFF ? fmt::format("\\U{:08x}", code) : fmt::format("\\u{:04x}", code);
    }
  }
  return quoted + '"';
}

/// What follows a key's colon or an item's dash, with the line's end.
std::string yaml_value(const Json& value, std::size_t indent, bool is_item) {
  static const RE2 block(R"([\pL\pN\pP\pS][\pL\pN\pM\pP\pS \n]*[\pL\pN\pM\pP\pS])");
  const std::string margin(indent, ' ');
  if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (text.find('\n') == std::string::npos || text.find(" \n") != std::string::npos || !RE2::FullMatch(text, block))
      return ' ' + yaml_scalar(text) + '\n';
    std::string lines = " |-\n" + text + '\n';
    RE2::GlobalReplace(&lines, "\n([^\n])", '\n' + margin + "\\1");
    return lines;
  }
  if (!value.is_structured() || value.empty()) return ' ' + dump_json(value) + '\n';
  std::string lines;
  for (const auto& [key, inner] : value.items()) {
    const bool shares_line = lines.empty() && is_item && value.is_object();
    lines += shares_line ? " " : (lines.empty() ? "\n" : "") + margin;
    lines += (value.is_array() ? "-" : yaml_scalar(key) + ':') + yaml_value(inner, indent + 2, value.is_array());
  }
  return lines;
}

std::size_t start_of_line(const std::string& text, int line) {
  std::size_t at = 0;
  for (; line > 1; --line) at = text.find('\n', at) + 1;
  return at;
}

}  // namespace

std::string with_case_added(std::string yaml, const std::filesystem::path& file, const std::string& name,
                            const Json& content) {
  const bool has_returns = yaml.find("\r\n") != std::string::npos;
  boost::algorithm::replace_all(yaml, "\r\n", "\n");
  if (!yaml.empty() && !yaml.ends_with('\n')) yaml += '\n';
  if (!has_content(yaml)) yaml += "cases:\n";
  const std::shared_ptr<const YamlNode> root = parse_case_tree(yaml, file);
  const YamlNode::Entry* cases = root->find("cases");
  std::size_t place = yaml.size();
  std::size_t indent = 2;
  if (cases != nullptr) {
    if (const YamlNode::Entry* taken = cases->value->find(name)) {
      throw Error(
          Errc::invalid_config,
          located(file, taken->position, fmt::format("there is a case {} already; give another --name", shown(name))));
    }
    if (cases != &root->entries.back()) place = start_of_line(yaml, (cases + 1)->position.line);
    if (!cases->value->entries.empty()) indent = static_cast<std::size_t>(cases->value->entries[0].position.column - 1);
  }
  const char* before = cases == nullptr ? "cases:\n" : cases->value->entries.empty() ? "" : "\n";
  yaml.insert(place,
              before + std::string(indent, ' ') + yaml_scalar(name) + ':' + yaml_value(content, indent + 2, false));

  const auto is_added = [&] {
    try {
      const std::shared_ptr<const YamlNode> grown = parse_case_tree(yaml, file);
      return grown->find("cases") != nullptr && grown->find("cases")->value->find(name) != nullptr;
    } catch (const Error&) {
      return false;
    }
  };
  if (!is_added()) {
    throw Error(
        Errc::invalid_config,
        fmt::format("{}: the case cannot be added, since the file would be too large or does not have each case "
                    "on lines of its own; name a new file, or take fewer turns with --last N",
                    file.string()));
  }
  if (has_returns) boost::algorithm::replace_all(yaml, "\n", "\r\n");
  return yaml;
}

}  // namespace confab::cases
