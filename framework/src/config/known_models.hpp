#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace confab {

/// A row of known_models.txt.
struct KnownModel {
  std::int64_t max_context = 0;
  std::int64_t max_output = 0;
  bool vision = true;
};

/// `id` may follow its maker's name, as routers write it: `openai/gpt-4o`. A similar name is no match, since variants
/// of a model often have other limits.
std::optional<KnownModel> find_known_model(std::string_view id);

}  // namespace confab
