// One turn with a tool of the bot's and one of the caller's, a command, and the end. The argument is the model's URL.
#include <confab/bot.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  const std::string url = argc > 1 ? argv[1] : "";
  const std::string yaml = "store: memory\nmodels: {main: {provider: openai-chat, model: m, url: '" + url + "'}}";
  const confab::Tool knots = confab::blocking_tool({.name = "knots"}, [](const confab::Json&) { return "7"; });
  confab::Bot bot = confab::Bot::from_yaml(yaml, {.tools = {knots}});

  const confab::Address ship{.owner = "ana", .conversation = "ship"};
  const confab::TurnSettings settings{.instructions = "Be brief.", .tools = {{.name = "heading"}}};
  const confab::Outcome parked =
      bot.send({.to = ship, .parts = {confab::Text{"Where to?"}}, .id = "m1", .settings = settings}).get();
  const confab::ToolCall& call = parked.awaiting.at(0).call;
  std::cout << to_string(parked.status) << ' ' << call.name << '\n';

  std::string streamed;
  const confab::Listener listener{.on_event = [&streamed](const confab::Event& event) {
    if (event.kind == confab::Event::Kind::text) streamed += event.text;
  }};
  const confab::Outcome outcome =
      bot.proceed(ship, {{.call_id = call.id, .text = "north"}}, listener).get().value_or(parked);
  std::cout << to_string(outcome.status) << ' ' << outcome.text << ' ' << streamed << '\n';

  if (!bot.command({.to = ship, .line = "/undo"}).get().error) std::cout << "undone\n";
  if (!bot.close().get()) std::cout << "closed\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
