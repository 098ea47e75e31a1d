#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <confab/search.hpp>
#include <nlohmann/json.hpp>

#include "common/builtins.hpp"
#include "fact_list.hpp"
#include "facts.hpp"
#include "history_tools.hpp"
#include "learn.hpp"
#include "recall.hpp"

namespace confab {
namespace memory {
namespace {

constexpr const char* plugin_name = "memory";

/// Whatever is said in a group reaches the requests of its other members.
std::unique_ptr<FactBook> private_facts(const Context& context) {
  if (!context.archive()->is_private()) {
    throw Error(Refusal::permission,
                "what is remembered of a person stays out of shared conversations; ask in a private one");
  }
  return context.facts();
}

bool has_my_note(const Message& message) {
  return std::ranges::any_of(message.parts(), [](const Part& part) {
    return part.as<Note>() != nullptr && part.as<Note>()->from == plugin_name;
  });
}

Task<> show_facts(BeforeSend& turn, std::size_t max_note_bytes) {
  if (!turn.archive()->is_private()) co_return;
  const std::vector<Fact> all = co_await turn.facts()->all();
  if (all.empty()) {
    if (std::ranges::any_of(turn.view().messages, has_my_note))
      turn.keep_in_view("You now remember nothing about this user.");
    co_return;
  }
  // At some three bytes to a token, a sixth of the window.
  const auto room = static_cast<std::size_t>(turn.model().room() / 2);
  const std::vector<Fact> chosen = most_relevant(all, turn.message().text(), std::min(max_note_bytes, room));
  QuotingText note;
  note.add("What you remember about this user, in place of any earlier list:").add(chosen.empty() ? "" : "\n");
  add_lines(note, chosen, turn.user().timezone).add(chosen.size() < all.size() ? "\nlist_facts has more." : "");
  turn.keep_in_view(std::move(note));
}

Task<std::string> remember(ToolContext& context, std::size_t max_facts) {
  const Fact fact = co_await context.facts()->add(parse_json(context.call().arguments).at("fact"), max_facts);
  QuotingText result;
  result.add(context.archive()->is_private() ? fmt::format("Remembered as fact {}.", fact.id) : "Remembered.");
  co_return context.result_of(result.derive_from(fact.passage.source));
}

Task<QuotingText> list(Context& context, Provenance provenance) {
  const std::vector<Fact> facts = co_await private_facts(context)->all();
  QuotingText lines;
  co_return facts.empty() ? lines.add("Nothing is remembered.")
                          : add_lines(lines, facts, context.user().timezone, provenance);
}

Task<std::string> forget(Context& context, std::int64_t id) {
  co_await private_facts(context)->forget(id);
  co_return "Forgotten.";
}

Task<std::string> list_tool(ToolContext& context) {
  co_return context.result_of(co_await list(context, Provenance::date));
}

Task<CommandReply> list_command(CommandContext& context) {
  const QuotingText lines = co_await list(context, Provenance::date_and_place);
  co_return CommandReply{.text = lines.text()};
}

Task<CommandReply> forget_command(CommandContext& context) {
  const std::string_view given = context.argument();
  std::int64_t id = 0;
  if (given.empty() || std::from_chars(given.begin(), given.end(), id).ptr != given.end()) {
    throw Error(Errc::invalid_input, "/forget takes a fact's number, as /facts shows it");
  }
  co_return CommandReply{.text = co_await forget(context, id)};
}

void create(PluginSetup& setup) {
  const auto max_facts = static_cast<std::size_t>(setup.options().integer("max_facts"));
  const auto max_note_bytes = static_cast<std::size_t>(setup.options().integer("max_note_bytes"));
  setup.before_send([max_note_bytes](BeforeSend& turn) { return show_facts(turn, max_note_bytes); });
  if (setup.options().boolean("recall"))
    add_recall(setup, static_cast<std::size_t>(setup.options().integer("max_recall_bytes")));
  if (setup.options().has("learn")) {
    add_learning(setup, {.model = setup.options().text("learn"),
                         .every = static_cast<std::size_t>(setup.options().integer("learn_every")),
                         .max_facts = max_facts});
  }
  setup.add_tool({.spec = {.name = "remember",
                           .description = "Keeps a lasting fact about the user, for all later conversations.",
                           .parameters = R"({"type": "object", "required": ["fact"], "properties": {
                             "fact": {"type": "string", "maxLength": 500, "description": "One short sentence."}}})"},
                  .idempotent = true,
                  .run = [max_facts](ToolContext& context) { return remember(context, max_facts); }});
  setup.add_tool({.spec = {.name = "list_facts", .description = "Lists all that is remembered about the user."},
                  .idempotent = true,
                  .run = list_tool});
  setup.add_tool(
      {.spec = {.name = "forget",
                .description = "Drops a fact that is wrong, outdated or unwanted.",
                .parameters = R"({"type": "object", "required": ["id"], "properties": {
                             "id": {"type": "integer", "minimum": 1, "maximum": 1000000000, "description": "The fact's number."}}})"},
       .idempotent = true,
       .run = [](ToolContext& context) { return forget(context, parse_json(context.call().arguments).at("id")); }});
  if (setup.options().boolean("search")) add_history_tools(setup);
  add_fact_list(setup);
  setup.add_command({.name = "facts", .help = "Show what is remembered about you.", .run = list_command});
  setup.add_command({.name = "forget", .argument = "NUMBER", .help = "Drop a remembered fact.", .run = forget_command});
}

}  // namespace
}  // namespace memory

/// Adds the plugin `memory`: recall, facts about each person, and tools to search their conversations.
void add_memory_plugin(Registry& registry) {
  registry.add_plugin({
      .name = memory::plugin_name,
      .help = "Recalls what each person has said before, and lets the model keep facts and search.",
      .options =
          {
              Option::boolean("recall", "Whether each message brings back the passages of the past that bear on it.")
                  .defaults_to("true"),
              Option::integer("max_recall_bytes", "The most bytes of quoted text that one message brings back.")
                  .between(100, 1'000'000)
                  .defaults_to("4000"),
              Option::model("learn", "A model that picks facts from what each person says, in the background."),
              Option::integer("learn_every", "It is called after so many turns of a person, in any conversations.")
                  .between(1, 100)
                  .defaults_to("8"),
              Option::integer("max_facts", "The most facts for one person; the model must then forget one first.")
                  .between(1, 2000)
                  .defaults_to("200"),
              Option::integer("max_note_bytes",
                              "The most bytes of facts in a note. Past it, those nearest to the message are picked.")
                  .between(100, 1'000'000)
                  .defaults_to("4000"),
              Option::boolean("search", "Whether the model may search and read old conversations.").defaults_to("true"),
          },
      .create = memory::create,
  });
}

}  // namespace confab
