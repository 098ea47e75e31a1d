#include "providers/sampling.hpp"

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

namespace confab {

std::string with_sampling(const std::string& fields, const Sampling& sampling, const char* limit_name) {
  if (!sampling.temperature && !sampling.max_output) return fields;
  Json changed = parse_json(fields);
  if (sampling.temperature) changed["temperature"] = *sampling.temperature;
  if (!sampling.max_output) return dump_json(changed);

  bool has_limit = false;
  for (const char* name : {"max_tokens", "max_completion_tokens", "max_output_tokens"}) {
    if (!changed.contains(name)) continue;
    has_limit = true;
    Json& limit = changed[name];
    // Some servers take a negative limit for none.
    if (!limit.is_number() || limit <= 0 || limit > *sampling.max_output) limit = *sampling.max_output;
  }
  if (!has_limit) changed[limit_name] = *sampling.max_output;
  return dump_json(changed);
}

}  // namespace confab
