#include <confab/entry_point.hpp>

using namespace confab;

static void create(PluginSetup& setup) {
  setup.before_send([model = setup.options().text("model")](BeforeSend& turn) -> Task<> {
    if (turn.message().text().find("```") != std::string::npos) turn.use_model(model, "the message has code");
    co_return;
  });
}

CONFAB_PLUGIN(registry) {
  const Option model = Option::model("model", "The model that gets messages with code.").required();
  registry.add_plugin({.name = "router", .help = "Picks a model for code.", .options = {model}, .create = create});
}
