#include "openai/request.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "models/schema/schema.hpp"

namespace confab::openai {
namespace {

void read_json_schema(Fields& fields, TurnRequest& request) {
  // A name tells it from `json_object`, for the response's own copy.
  OutputFormat output{.name = fields.text("name").value_or(""), .description = fields.text("description").value_or("")};
  if (output.name.empty()) output.name = "reply";
  request.has_loose_format = fields.flag("strict") == false;
  try {
    if (const Json* schema = fields.value("schema")) output.schema = checked_output_schema(*schema);
  } catch (const Error& error) {
    throw bad_param(fields.path_of("schema"), fmt::format("cannot be used: {}", error.what()), "invalid_json_schema");
  }
  request.settings.output = std::move(output);
}

}  // namespace

void read_output_format(Fields format, bool is_nested, TurnRequest& request) {
  format.required("type");
  const std::optional<std::string> type = format.word("type", {"text", "json_object", "json_schema"});
  if (type == "json_object") request.settings.output.emplace();
  if (type == "json_schema" && is_nested) {
    Fields inner = format.required_object("json_schema");
    read_json_schema(inner, request);
    inner.refuse_rest();
  } else if (type == "json_schema") {
    read_json_schema(format, request);
  }
  format.refuse_rest();
}

}  // namespace confab::openai
