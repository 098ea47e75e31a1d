// A turn with a file and a schema, and a command that comes too late. The argument is the model's URL.
#include <confab/bot.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  const std::string url = argc > 1 ? argv[1] : "";
  const std::string yaml = "store: memory\nmodels: {main: {provider: openai-chat, model: m, url: '" + url + "'}}";
  confab::Bot bot = confab::Bot::from_yaml(yaml);

  const confab::Attachment log{.name = "log.txt", .bytes = std::make_shared<const std::string>("Gale force 9")};
  const confab::TurnSettings settings{.sampling = {.seed = 7, .stop = {"Over"}},
                                      .with_bots_tools = false,
                                      .end_user = "sailor",
                                      .output = confab::OutputFormat{.name = "report"}};
  const confab::Listener listener{.shows_text = false, .trace = {}};
  const confab::Outcome outcome =
      bot.send({.parts = {log, confab::Text{"Report"}}, .settings = settings, .steers = true}, listener).get();
  const bool is_plain = !outcome.joined && outcome.files.empty() && outcome.unseen.empty();
  if (is_plain && outcome.handoff == confab::Handoff::none) std::cout << outcome.text << '\n';

  const std::optional<confab::Error> error =
      bot.command({.line = "/undo", .shown = std::vector<std::string>(), .seen_turn = 5}).get().error;
  if (error) std::cout << to_string(error->code()) << ' ' << to_string(error->refusal()) << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
