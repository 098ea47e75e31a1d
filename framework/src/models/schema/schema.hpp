#pragma once

#include <confab/environment.hpp>
#include <confab/text.hpp>
#include <cstdint>
#include <optional>
#include <string>

namespace confab {

/// How a tool's `arguments` break its JSON Schema, in words for the model; nothing if they fit. It is a fault too if
/// that depends on a rule which cannot be checked.
std::optional<std::string> schema_fault(const Json& schema, const Json& arguments);

/// Which keys a fault may name. With `of_schema`, it holds none of the value's own words.
enum class Keys : std::uint8_t { all, of_schema };
/// Likewise for a reply, in which the common kinds of `format` count too.
std::optional<std::string> output_fault(const Json& schema, const Json& output, Keys keys);

/// As compact JSON. Throws `invalid_input`, with the cause alone, unless replies can be checked against it.
std::string checked_output_schema(const Json& schema);

/// The first rule of `schema` that cannot be checked, and why, in words for its author.
std::optional<std::string> schema_flaw(const Json& schema);
/// Logs that, if there is one.
void warn_of_schema_flaw(Environment& environment, std::string_view tool, const Json& schema);

}  // namespace confab
