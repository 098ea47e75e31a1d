#include <confab/testing/scripted_bot.hpp>
#include <iostream>

using confab::testing::ScriptedBot;
using confab::testing::Texts;

// Its argument is the plugin's library. The scripted models are `small`, the default, and `large`.
int main(int argc, char** argv) {
  if (argc != 2) return 2;
  ScriptedBot bot;
  bot.environment.variables["PLUGIN"] = argv[1];
  bot.start("load: ['${PLUGIN}']\nplugins:\n  - router: {model: large}\n");

  bot.send("Hello!");
  bot.send("Why does this crash? ```delete this;```");
  bot.send("Thanks.");

  if (bot.models_asked == Texts{"small", "large", "small"}) return 0;
  std::cerr << "only the message with code should have gone to the large model\n";
  return 1;
}
