#include "models/providers/sampling.hpp"

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

namespace confab {
namespace {

/// A schema lies below `levels`: it has nulls of its own, and must not be mixed with another.
void patch_fields(Json& fields, const Json& changes, int levels) {
  if (!fields.is_object()) fields = Json::object();
  for (const auto& [key, value] : changes.items()) {
    if (value.is_null()) {
      fields.erase(key);
    } else if (value.is_object() && levels > 1) {
      patch_fields(fields[key], value, levels - 1);
    } else {
      fields[key] = value;
    }
  }
}

}  // namespace

std::string changed_fields(const std::string& fields, std::string_view changes, std::optional<std::int64_t> max_output,
                           const char* limit_name) {
  if (changes.empty() && !max_output) return fields;
  Json changed = parse_json(fields);
  if (!changes.empty()) patch_fields(changed, parse_json(changes, max_json_depth + 8), 2);
  if (!max_output) return dump_json(changed);

  bool has_limit = false;
  for (const char* name : {"max_tokens", "max_completion_tokens", "max_output_tokens"}) {
    if (!changed.contains(name)) continue;
    has_limit = true;
    Json& limit = changed[name];
    // Some servers take a negative limit for none.
    if (!limit.is_number() || limit <= 0 || limit > *max_output) limit = *max_output;
  }
  if (!has_limit) changed[limit_name] = *max_output;
  return dump_json(changed);
}

}  // namespace confab
