#include <confab/entry_point.hpp>
#include <confab/search.hpp>

using namespace confab;

// confab finds the passages, and keeps to who may see what. This decides how the model is told.
static Task<> bring_back(BeforeSend& turn) {
  QuotingText note;
  note.add("The user has said before:");
  for (const Hit& hit : co_await turn.recall(2000)) {
    if (hit.role == Role::user) note.add("\n- \"").quote_in_json(hit.passage).add("\"");
  }
  if (!note.quotes().empty()) turn.attach_note(note);
}

CONFAB_PLUGIN(registry) {
  registry.add_plugin({
      .name = "echoes",
      .help = "Reminds the model of what the user has said before.",
      .create = [](PluginSetup& setup) { setup.before_send_last(bring_back); },
  });
}
