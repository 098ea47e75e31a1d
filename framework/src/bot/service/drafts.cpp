#include "bot/service/drafts.hpp"

#include <algorithm>

#include "engine/api/engine.hpp"

namespace confab {

bool may_show_drafts(const Door& bot) {
  return std::ranges::all_of(bot.engine().assembly().after_receive, [&bot](const auto& hook) {
    return std::ranges::any_of(bot.config().plugins, [&hook](const PluginConfig& plugin) {
      return plugin.type->name == hook.plugin->name && plugin.type->keeps_reply_text;
    });
  });
}

}  // namespace confab
