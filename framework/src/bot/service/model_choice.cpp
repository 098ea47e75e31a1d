#include "bot/service/model_choice.hpp"

#include <algorithm>
#include <utility>

#include "engine/api/engine.hpp"
#include "log/transcript/checkpoint.hpp"
#include "log/transcript/keys.hpp"

namespace confab {

std::vector<std::string> models_to_choose_from(const Door& bot) {
  std::vector<std::string> names;
  if (std::ranges::count(bot.commands(), "model", &Command::name) == 0) return names;
  for (const Model& model : bot.engine().assembly().models.listed()) names.push_back(model.name);
  return names;
}

Task<std::string> chosen_model(Door bot, Scope conversation) {
  const Scope scope = bot.allowed(std::move(conversation));
  const std::optional<std::string> stored = co_await bot.engine().store().read_state(scope, keys::checkpoint);
  if (!stored) co_return "";
  std::string name = Checkpoint::decode(*stored).chosen_model;
  co_return bot.engine().assembly().models.find(name) != nullptr ? std::move(name) : std::string();
}

}  // namespace confab
