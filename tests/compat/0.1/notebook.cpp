#include <confab/entry_point.hpp>
#include <confab/search.hpp>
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

// The note goes with the new message, and only if the model does not see it yet, so the provider's cache keeps hitting.
Task<> recall(BeforeSend& turn) {
  // In a group, it would reach the requests of the other members.
  if (turn.occasion() == BeforeSend::Occasion::tool_round || !turn.archive()->is_private()) co_return;
  const std::string lines = co_await read_notebook(turn);
  if (!lines.empty()) turn.keep_in_view("What you know of the user:" + lines);
}

Task<CommandReply> show(CommandContext& command) {
  if (!command.archive()->is_private()) co_return CommandReply{.text = "Ask me in private."};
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
