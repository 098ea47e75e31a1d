#include "common/builtins.hpp"

namespace confab {

void add_rollback_plugin(Registry& registry) {
  registry.add_plugin({
      .name = "rollback",
      .help = "Retracts the user's message when its turn ends with no text and no tool has run.",
      .on_by_default = true,
      .create =
          [](PluginSetup& setup) {
            setup.after_receive([](AfterReceive& turn) -> Task<> {
              if (turn.error() != nullptr && !turn.has_effects()) turn.retract();
              co_return;
            });
          },
      .keeps_reply_text = true,
  });
}

}  // namespace confab
