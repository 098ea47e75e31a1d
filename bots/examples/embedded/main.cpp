#include <confab/bot.hpp>
#include <iostream>
#include <nlohmann/json.hpp>

int main(int argc, char** argv) try {
  const confab::Tool count_letters = confab::blocking_tool(
      {.name = "count_letters",
       .description = "How many letters an English word has.",
       .parameters = R"({"type": "object", "properties": {"word": {"type": "string"}}, "required": ["word"]})"},
      [](const confab::Json& arguments) { return std::to_string(arguments["word"].get<std::string>().size()); });
  confab::Bot bot = confab::Bot::from_file(argc > 1 ? argv[1] : "bot.yaml", {.tools = {count_letters}});

  const auto show = [](const confab::Event& event) {
    if (event.kind == confab::Event::Kind::text) std::cout << event.text << std::flush;
    if (event.kind == confab::Event::Kind::reset) std::cout << " [withdrawn]\n";
  };
  for (std::string line; std::getline(std::cin, line); std::cout << '\n') {
    const confab::Outcome outcome = bot.send(line, {.on_event = show}).get();
    if (outcome.error) std::cerr << outcome.error->what() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
