#include "config/file_description.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "config/description.hpp"

namespace confab {
namespace {

using Type = Option::Type;

std::string cell(std::string text) {
  boost::replace_all(text, "|", "\\|");
  boost::replace_all(text, "\n", " ");
  return text;
}

std::string kind_of(const Description& option) {
  const std::string range = option.range ? fmt::format(", {} to {}", option.range->first, option.range->second) : "";
  switch (option.type) {
    case Type::text:
      return "text";
    case Type::secret:
      return "secret";
    case Type::integer:
      return "integer" + range;
    case Type::number:
      return "number" + range;
    case Type::boolean:
      return "switch";
    case Type::duration:
      return "time";
    case Type::path:
      return "path";
    case Type::url:
      return fmt::format("URL ({})", fmt::join(option.choices, ", "));
    case Type::choice:
      return fmt::format("`{}`", fmt::join(option.choices, "`, `"));
    case Type::model:
      return "model's name";
    case Type::json:
      return option.may_be_path ? "path or JSON object" : "JSON object";
    case Type::list:
      return "list: " + kind_of(option.item());
    case Type::map:
      return "by name: " + kind_of(option.item());
    case Type::object:
      break;
  }
  return option.noun.empty() ? "mapping" : option.noun;
}

/// The mapping that `option` is or holds, with `path` extended to reach it.
const Description& innermost(const Description& option, std::string& path) {
  const Description* inner = &option;
  for (; inner->type == Type::list || inner->type == Type::map; inner = &inner->item()) {
    path += inner->type == Type::list ? "[]" : ".NAME";
  }
  return *inner;
}

void add_rows(std::string& page, const std::vector<Option>& fields, const std::string& above) {
  for (const Option& field : fields) {
    const Description& option = field.description();
    std::string path = above + option.name;
    const std::string preset = option.default_value.value_or("");
    page += fmt::format("| `{}` | {} | {} | {} |\n", cell(path), cell(kind_of(option)),
                        option.required  ? "required"
                        : preset.empty() ? ""
                                         : cell('`' + preset + '`'),
                        cell(option.help));
    const Description& inner = innermost(option, path);
    add_rows(page, inner.children, path + '.');
  }
}

void add_table(std::string& page, const std::vector<Option>& fields) {
  if (fields.empty()) return;
  page += "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n";
  add_rows(page, fields, "");
}

}  // namespace

std::string reference_page(const Option& file) {
  std::string page =
      "# Reference\n\nEvery key of a bot's file, as `confab schema --markdown` prints it. "
      "[Configuration](configuration.md) "
      "tells how to\nwrite values.\n";
  add_table(page, file.description().children);
  for (const Option& section : file.description().children) {
    std::string path;
    const Description& entry = innermost(section.description(), path);
    if (entry.variants.empty()) continue;
    page += fmt::format("\n## Under `{}`\n", section.description().name);
    for (const Option& variant : entry.variants) {
      page += fmt::format("\n### `{}`\n\n{}\n", variant.description().name, variant.description().help);
      add_table(page, variant.description().children);
    }
  }
  return page;
}

}  // namespace confab
