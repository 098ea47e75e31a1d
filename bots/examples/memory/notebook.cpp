#include <confab/entry_point.hpp>
#include <confab/facts.hpp>
#include <confab/kept.hpp>
#include <confab/search.hpp>
#include <nlohmann/json.hpp>

using namespace confab;

namespace {

// Facts follow the person into every conversation. A quote is stored as a reference, so it goes when its fact does.
Task<QuotingText> read_notebook(const Context& context, std::string heading) {
  QuotingText text;
  text.add(heading);
  for (const Fact& fact : co_await context.facts()->all()) text.add("\n- ").quote(fact.passage);
  co_return text;
}

Task<std::string> jot_down(ToolContext& tool, std::size_t max_facts) {
  const Fact fact = co_await tool.facts()->add(parse_json(tool.call().arguments).at("fact"), max_facts);
  // The call's arguments hold the fact too.
  co_return tool.result_of(QuotingText().add("Noted.").derive_from(fact.passage.source));
}

// The note goes with the new message, and only if the model does not see it yet, so the provider's cache keeps hitting.
Task<> recall(BeforeSend& turn) {
  // In a group, it would reach the requests of the other members.
  if (!turn.archive()->is_private()) co_return;
  const QuotingText note = co_await read_notebook(turn, "What you know of the user:");
  if (!note.quotes().empty()) turn.keep_in_view(note);
}

Task<CommandReply> show(CommandContext& command) {
  if (!command.archive()->is_private()) co_return CommandReply{.text = "Ask me in private."};
  const QuotingText lines = co_await read_notebook(command, "The notebook says:");
  co_return CommandReply{.text = lines.quotes().empty() ? "The notebook is empty." : lines.text()};
}

Task<CommandReply> wipe(CommandContext& command) {
  for (const Fact& fact : co_await command.facts()->all()) co_await command.facts()->forget(fact.id);
  co_return CommandReply{.text = "Wiped."};
}

// On the web page, each person sees these with their sources, and can strike one out.
Task<std::vector<KeptItem>> entries(Context& person) {
  std::vector<KeptItem> items;
  for (const Fact& fact : co_await person.facts()->all())
    items.push_back({.id = std::to_string(fact.id), .text = fact.text(), .source = fact.origin});
  co_return items;
}

Task<> strike_out(Context& person, KeptItem item) { co_await person.facts()->forget(std::stoll(item.id)); }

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
  setup.add_kept_list({.name = "notebook", .title = "Notebook", .items = entries, .remove = strike_out});
  setup.add_command({.name = "notebook", .help = "Show what the bot has noted about you.", .run = show});
  setup.add_command({.name = "wipe", .help = "Forget all of that.", .run = wipe});
}

}  // namespace

CONFAB_PLUGIN(registry) {
  registry.add_plugin({
      .name = "notebook",
      .help = "Lets the model keep facts about each user.",
      .options = {Option::integer("max_facts", "Past this many, it refuses.").between(1, 100).defaults_to("20")},
      .create = create,
  });
}
