#include "web/choices.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "bot/service/branches.hpp"
#include "bot/service/model_choice.hpp"

namespace confab::web {

void add_bot_choices(const Door& bot, Json& entry) {
  entry["transcription"] = bot.config().transcription.has_value();
  const std::vector<std::string> models = models_to_choose_from(bot);
  if (models.empty()) return;
  entry["models"] = models;
  entry["default_model"] = bot.config().default_model.empty() ? Json() : Json(bot.config().default_model);
}

Task<> add_conversation_choices(const Place& place, Json& heading) {
  if (heading["status"] == "damaged") co_return;
  if (!models_to_choose_from(place.bot).empty()) {
    std::string model = co_await chosen_model(place.bot, place.scope);
    if (!model.empty()) heading["model"] = std::move(model);
  }
  for (const auto& [after, ids] : co_await read_branches(place.bot, place.scope))
    heading["branches"].push_back({{"after", after}, {"conversations", ids}});
}

}  // namespace confab::web
