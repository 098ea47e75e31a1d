#include <fmt/format.h>

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/json_strings.hpp"

// The same bytes as `Json::dump` gives, since stored digests were made of those, but many times sooner for long text.
namespace confab {
namespace {

std::string dumped_by_library(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

void dump_text(std::string& out, std::string_view text) {
  constexpr std::string_view special = "\n\"\\\t\r\b\f";
  constexpr std::string_view letters = R"(n"\trbf)";
  if (!is_valid_utf8(text)) {
    out += dumped_by_library(text);
    return;
  }
  make_room_for_string(out, text);
  out += '"';
  for (;;) {
    const std::size_t plain = size_before_escape(text);
    out += text.substr(0, plain);
    if (plain == text.size()) break;
    if (const std::size_t at = special.find(text[plain]); at != std::string_view::npos) {
      (out += '\\') += letters[at];
    } else {
      out += fmt::format("\\u{:04x}", static_cast<int>(text[plain]));
    }
    text.remove_prefix(plain + 1);
  }
  out += '"';
}

void dump_value(std::string& out, const Json& value) {
  if (value.is_string()) {
    dump_text(out, value.get_ref<const std::string&>());
  } else if (value.is_structured()) {
    out += value.is_object() ? '{' : '[';
    for (auto item = value.begin(); item != value.end(); ++item) {
      if (item != value.begin()) out += ',';
      if (value.is_object()) {
        dump_text(out, item.key());
        out += ':';
      }
      dump_value(out, *item);
    }
    out += value.is_object() ? '}' : ']';
  } else if (value.is_number_integer()) {
    out += value.is_number_unsigned() ? std::to_string(value.get<std::uint64_t>())
                                      : std::to_string(value.get<std::int64_t>());
  } else if (value.is_boolean()) {
    out += value.get<bool>() ? "true" : "false";
  } else {
    out += value.is_null() ? "null" : dumped_by_library(value);
  }
}

}  // namespace

std::string dump_json(const Json& value) {
  std::string out;
  dump_value(out, value);
  return out;
}

}  // namespace confab
