#include <confab/testing/scripted_bot.hpp>
#include <iostream>

using namespace confab::testing;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  int failures = 0;
  const auto expect = [&](bool holds, const char* promise) {
    if (!holds) std::cerr << ++failures << ". broken: " << promise << '\n';
  };
  ScriptedBot bot;
  const auto told_of = [&](const char* word) { return bot.last_request().back().find(word) != std::string::npos; };
  bot.environment.variables["PLUGIN"] = argv[1];
  bot.start("load: ['${PLUGIN}']\nplugins:\n  - notebook: {max_facts: 1}\n");

  bot.script = {calls_tool("jot_down", R"({"fact": "Lives in Porto."})"), says("Nice town."),
                calls_tool("jot_down", R"({"fact": "Has a cat."})"), says("Lovely.")};
  bot.send({.to = {.conversation = "earlier"}, .parts = {confab::Text{"I live in Porto."}}});
  bot.send({.to = {.conversation = "earlier"}, .parts = {confab::Text{"I have a cat."}}});
  bot.wait(std::chrono::days(90));
  bot.restart();

  bot.send("Where do I live?");
  expect(told_of("Lives in Porto."), "a fact is recalled months and a restart later");
  expect(!told_of("Has a cat."), "past max_facts, no fact is taken");
  bot.send("And the weather there?");
  expect(!told_of("Lives in Porto."), "a note that is still in view is not repeated");
  bot.send({.to = {.owner = "team"}, .parts = {confab::Text{"Hello all."}}, .author = "local"});
  expect(!told_of("Lives in Porto."), "a group hears nothing of it");
  expect(bot.command("/notebook").text == "The notebook says:\n- Lives in Porto.", "/notebook lists the facts");
  expect(bot.command("/notebook", {.owner = "ben"}).text == "The notebook is empty.", "each user has their own");
  expect(bot.kept("notebook").at(0).text == "Lives in Porto.", "the page shows it too");
  bot.command("/wipe");
  bot.send("Where, again?");
  expect(bot.last_request().front().find("Porto") == std::string::npos, "the old note loses a forgotten fact");
  bot.script = {calls_tool("jot_down", R"({"fact": "Has a cat."})"), says("Lovely.")};
  bot.send("I do have a cat.");
  bot.remove_kept("notebook", bot.kept("notebook").at(0).id);
  expect(bot.kept("notebook").empty(), "the page can strike a fact out");
  return failures;
}
