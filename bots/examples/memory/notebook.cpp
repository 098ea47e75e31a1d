#include <confab/entry_point.hpp>
#include <nlohmann/json.hpp>

using namespace confab;

namespace {

// State in the user's scope follows the person into every conversation, and is erased with them.
Task<std::string> read_notebook(const Context& context) {
  const Json facts = co_await context.state(StateScope::user).get("facts");
  std::string lines;
  for (const Json& fact : facts) lines += "\n- " + fact.get<std::string>();
  co_return lines;
}

Task<std::string> jot_down(ToolContext& tool, std::size_t max_facts) {
  const Json fact = parse_json(tool.call().arguments).at("fact");
  co_await tool.state(StateScope::user).update("facts", [&](Json& facts) {
    if (std::find(facts.begin(), facts.end(), fact) == facts.end()) facts.push_back(fact);
    while (facts.size() > max_facts) facts.erase(0);
  });
  co_return "Noted.";
}

// A note goes with the new message, so earlier ones stay as they were and the provider's cache keeps hitting.
Task<> recall(BeforeSend& turn) {
  if (turn.occasion() == BeforeSend::Occasion::tool_round) co_return;
  const std::string lines = co_await read_notebook(turn);
  if (!lines.empty()) turn.attach_note("What you know of the user:" + lines);
}

Task<CommandReply> show(CommandContext& command) {
  const std::string lines = co_await read_notebook(command);
  co_return CommandReply{.text = lines.empty() ? "The notebook is empty." : "The notebook says:" + lines};
}

void create(PluginSetup& setup) {
  const auto max_facts = static_cast<std::size_t>(setup.options().integer("max_facts"));
  setup.add_tool({
      .spec = {.name = "jot_down",
               .description = "Keeps a lasting fact about the user.",
               .parameters = R"({"type": "object", "required": ["fact"],
                                 "properties": {"fact": {"type": "string", "maxLength": 200}}})"},
      .idempotent = true,
      .run = [max_facts](ToolContext& tool) { return jot_down(tool, max_facts); },
  });
  setup.before_send(recall);
  setup.add_command({.name = "notebook", .help = "Show what the bot has noted about you.", .run = show});
}

}  // namespace

CONFAB_PLUGIN(registry) {
  registry.add_plugin({
      .name = "notebook",
      .help = "Lets the model keep facts about each user.",
      .options = {Option::integer("max_facts", "Past this many, the oldest go.").between(1, 100).defaults_to("20")},
      .create = create,
  });
}
