#include "config/known_models.hpp"

#include <sstream>
#include <string>

#include "known_models_table.hpp"

namespace confab {

std::optional<KnownModel> find_known_model(std::string_view id) {
  if (id.starts_with("openai/") || id.starts_with("anthropic/")) id.remove_prefix(id.find('/') + 1);
  std::istringstream table{std::string(known_models_table)};
  for (std::string line; std::getline(table, line);) {
    std::istringstream row(line);
    KnownModel model;
    std::string word;
    // A comment does not start with a number.
    if (!(row >> model.max_context >> model.max_output >> word)) continue;
    model.vision = word == "vision";
    while (row >> word) {
      if (word == id) return model;
    }
  }
  return std::nullopt;
}

}  // namespace confab
