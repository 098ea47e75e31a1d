#include <confab/testing/scripted_bot.hpp>

using namespace confab::testing;

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ScriptedBot bot;
  bot.environment.variables["PLUGIN"] = argv[1];
  bot.start("load: ['${PLUGIN}']\nplugins: [echoes]\n");
  bot.send({.to = {.conversation = "earlier"}, .parts = {confab::Text{"My sister lives in Porto."}}});
  bot.wait(std::chrono::days(90));

  bot.send("Where does my sister live?");

  return bot.last_request().back().find(R"(- "My sister lives in Porto.")") != std::string::npos ? 0 : 1;
}
