#include "config/output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <confab/error.hpp>
#include <nlohmann/json.hpp>
#include <system_error>

#include "config/description.hpp"
#include "config/source_text.hpp"
#include "config/value.hpp"
#include "models/schema/schema.hpp"

namespace confab {
namespace {

/// JSON Schema ignores the keywords that it does not know, so any reply would fit a file that holds something else.
OutputFormat format_with(const Json& schema) {
  constexpr std::array demands{"type",  "properties", "required", "items", "enum",
                               "const", "$ref",       "anyOf",    "oneOf", "allOf"};
  if (schema.contains("schema") || schema.contains("json_schema"))
    throw Error(Errc::invalid_config, "it wraps a schema, as a request does; keep only what is under `schema`");
  if (schema.is_object() && std::ranges::none_of(demands, [&](const char* key) { return schema.contains(key); })) {
    throw Error(Errc::invalid_config,
                R"(it demands nothing of a reply; write a JSON Schema, not an example: {"type": "object", )"
                R"("properties": {"title": {"type": "string"}}, "required": ["title"]})");
  }
  return {.schema = checked_output_schema(schema)};
}

}  // namespace

Option describe_output() {
  return Option::object(
      "output", "Makes each reply JSON that fits a schema.",
      {Description::json_or_path("schema", "The JSON Schema that replies must fit: a JSON file, or the schema itself.")
           .required()});
}

std::optional<OutputFormat> read_output(const Value& output, Faults& faults) {
  const std::shared_ptr<const Value> schema = output.child("schema");
  if (!schema || schema->origin == Value::Origin::absent) return std::nullopt;
  try {
    const Options given(schema);
    return schema->type == Option::Type::path ? read_schema_file(given.path()) : format_with(given.json());
  } catch (const Error& error) {
    faults.add(schema->position, fmt::format("cannot use `schema`: {}", error.what()));
  }
  return std::nullopt;
}

OutputFormat read_schema_file(const std::filesystem::path& file) {
  const auto refusal = [&file](std::string_view fault) {
    return Error(Errc::invalid_config, fmt::format("{}: {}", file.string(), fault));
  };
  std::error_code ignored;
  const std::filesystem::file_type type = status(file, ignored).type();
  if (type == std::filesystem::file_type::not_found) throw refusal("no such file; name one with a JSON Schema");
  if (type == std::filesystem::file_type::directory) throw refusal("this is a folder; name a file with a JSON Schema");
  const std::string text = plain_text_of(read_config_file(file), file);
  try {
    return format_with(parse_json(text));
  } catch (const Error& error) {
    throw refusal(error.what());
  }
}

}  // namespace confab
