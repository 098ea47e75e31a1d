#include "common/declared_tool.hpp"

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "common/approval.hpp"

namespace confab {
namespace {

constexpr std::size_t max_tool_name = 64;

std::optional<std::string> check_tool_name(const std::string& name) {
  if (is_plain_name(name, max_tool_name)) return std::nullopt;
  return "models cannot call a tool of this name; use up to 64 of the letters A-Z and a-z, digits, `_` and `-`";
}

}  // namespace

std::vector<Option> declared_tool_options(std::vector<Option> own) {
  own.insert(own.begin(),
             {Option::text("name", "What the model calls the tool.").required().checked_by(check_tool_name),
              Option::text("description", "Tells the model what the tool does and when to use it.").defaults_to(""),
              Option::json("parameters", "The JSON Schema of the arguments; by default there are none.")});
  own.push_back(
      Option::boolean("idempotent", "Whether a call that a crash caught may be started again.").defaults_to("false"));
  own.push_back(approve_option());
  return own;
}

Tool declared_tool(const Options& options) {
  Tool tool{.spec = {.name = options.text("name"), .description = options.text("description")},
            .idempotent = options.boolean("idempotent"),
            .timeout = options.duration("timeout"),
            .approve = approval_in(options)};
  if (options.has("parameters") && !options.json("parameters").empty()) {
    const Json& schema = options.json("parameters");
    if (!schema.contains("type") || schema["type"] != "object") {
      options.refuse("parameters",
                     "`parameters` must be the JSON Schema of an object; give it `type: object`, and list the "
                     "arguments under `properties`");
    }
    tool.spec.parameters = dump_json(schema);
  }
  return tool;
}

}  // namespace confab
