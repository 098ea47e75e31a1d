#include "transcript/keys.hpp"

#include <fmt/format.h>

#include <confab/error.hpp>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "support/json_writer.hpp"
#include "support/limits.hpp"

namespace confab::keys {
namespace {

StateWrite open_marker(const Scope& conversation, std::optional<std::string> value) {
  JsonWriter name;
  name.begin_array().value(conversation.owner).value(conversation.conversation).end_array();
  return {.scope = {.bot = conversation.bot}, .key = open_prefix + name.take(), .value = std::move(value)};
}

}  // namespace

StateWrite mark_open(const Scope& conversation) { return open_marker(conversation, "true"); }
StateWrite mark_closed(const Scope& conversation) { return open_marker(conversation, std::nullopt); }

Scope open_conversation(const std::string& bot, std::string_view key) {
  const Json name = parse_json(key.substr(open_prefix.size()));
  return {bot, name.at(0).get<std::string>(), name.at(1).get<std::string>()};
}

void check_id(std::string_view what, std::string_view id) {
  if (id.empty()) throw Error(Errc::invalid_input, fmt::format("the {} is empty; give it a name", what));
  // Escapes count, so that two ids always fit in one key.
  std::string quoted;
  append_json_string(quoted, shorten(id, limits::id_bytes + 4));
  if (id.size() > limits::id_bytes || quoted.size() > 3 * limits::id_bytes) {
    throw Error(Errc::invalid_input,
                fmt::format("the {} is longer than {} bytes; choose a shorter one", what, limits::id_bytes));
  }
  if (valid_utf8(std::string(id)) != id) {
    throw Error(Errc::invalid_input, fmt::format("the {} is not valid UTF-8; choose another", what));
  }
}

}  // namespace confab::keys
