#include "web/request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <utility>

namespace confab::web {

Place::Place(const serve::Call& call)
    : bot(call.bot(call.parameter("bot"))), scope(bot.own(call.parameter("conversation"))) {}

serve::HttpError bad_field(const std::string& name, std::string_view rule) {
  return {400, "invalid_input", fmt::format("`{}` {}", name, rule), name};
}

std::uint64_t read_number(const std::string& name, std::string_view text, std::uint64_t least, std::uint64_t most) {
  std::uint64_t number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault == std::errc() && end == text.end() && number >= least && number <= most) return number;
  throw bad_field(name, most == last_seq ? fmt::format("must be a whole number, {} or more", least)
                                         : fmt::format("must be a whole number from {} to {}", least, most));
}

std::size_t page_size(const serve::Call& call) {
  return read_number("limit", call.query("limit").value_or("20"), 1, 100);
}

std::optional<std::uint64_t> turn_in_query(const serve::Call& call, const std::string& name) {
  const std::optional<std::string> given = call.query(name);
  return given ? std::optional(read_number(name, *given, 1)) : std::nullopt;
}

bool is_switched_on(const serve::Call& call, const std::string& name) {
  const std::string given = call.query(name).value_or("false");
  if (given != "true" && given != "false") throw bad_field(name, "must be true or false");
  return given == "true";
}

void refuse_other_fields(const Json& object, std::initializer_list<std::string_view> known) {
  for (const auto& field : object.items()) {
    if (std::ranges::count(known, field.key()) != 0) continue;
    throw bad_field(std::string(shorten(field.key(), 64)),
                    fmt::format("is not a field here; use {}", fmt::join(known, ", ")));
  }
}

std::optional<std::string> text_field(const Json& object, const std::string& name) {
  if (!object.contains(name) || object[name].is_null()) return std::nullopt;
  if (!object[name].is_string()) throw bad_field(name, "must be a string");
  return object[name].get<std::string>();
}

std::string required_text(const Json& object, const std::string& name) {
  std::string text = text_field(object, name).value_or("");
  if (text.empty()) throw bad_field(name, "is required");
  return text;
}

}  // namespace confab::web
