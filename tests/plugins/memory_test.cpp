#include <doctest/doctest.h>
#include <fmt/format.h>

#include "plugins/helpers.hpp"

namespace confab::testing {
namespace {

struct RememberingBot : ScriptedBot {
  explicit RememberingBot(const std::string& options = "", const std::string& others = "") {
    start(fmt::format("plugins: [{{memory: {{{}}}}}, {}]\nusers: {{ana: {{ids: ['telegram:1']}}}}", options, others));
  }

  Outcome say(const std::string& text, Address to = {}, const std::string& author = "") {
    return send({.to = std::move(to), .parts = {Text{text}}, .author = author});
  }

  /// What the model gets back from one call.
  std::string use(const std::string& tool, const std::string& arguments, Address to = {},
                  const std::string& author = "") {
    script = {calls_tool(tool, arguments), says("Done.")};
    REQUIRE(say("Go on.", std::move(to), author).status == Status::completed);
    return requests.back().messages.back().parts().front().as<ToolResult>()->text;
  }

  std::string remember(const std::string& fact, const std::string& owner = "local") {
    return use("remember", fmt::format(R"({{"fact": "{}"}})", fact), {owner, "elsewhere"});
  }

  [[nodiscard]] std::size_t mentions(std::string_view word) const {
    const Texts sent = last_request();
    return std::ranges::count_if(sent, [word](const std::string& message) { return holds(message, word); });
  }
};

TEST_CASE_FIXTURE(RememberingBot, "facts travel once, as a note, and each request starts with the one before") {
  remember("Has a cat.");
  restart();
  say("One");
  const Request first = requests.back();
  CHECK(holds(last_request().back(), "user:One|note"));

  say("Two");
  CHECK(mentions("[1] Has a cat.") == 1);

  use("remember", R"({"fact": "Lives in\nPorto."})");
  const Texts before = last_request();
  say("Three");
  CHECK(holds(last_request().back(), "[1] Has a cat.\n[2] Lives in Porto."));
  CHECK(std::equal(before.begin(), before.end(), last_request().begin()));
  CHECK(describe(first.messages.front()) == last_request().front());
  CHECK(first.system == requests.back().system);
}

TEST_CASE("facts are in every request, however the window is cut") {
  for (const char* trim :
       {"{trim: {max_messages: 1}}", "{trim: {max_messages: 7}}", "{trim: {max_messages: 6, cut_to: 1}}"}) {
    RememberingBot bot("", trim);
    bot.remember("Has a cat.");
    for (int turn = 0; turn < 20; ++turn) {
      bot.say("Hello");
      CHECK(bot.mentions("Has a cat.") == 1);
    }
  }
}

TEST_CASE_FIXTURE(RememberingBot, "a forgotten fact is withdrawn, and its number is not given again") {
  CHECK(remember("Has a cat.") == remember("Has a cat."));
  say("Hello");
  CHECK(use("forget", R"({"id": 1})") == "Forgotten.");
  say("Again");
  CHECK(holds(last_request().back(), "remember nothing"));
  say("Hello", {.conversation = "new"});
  CHECK(last_request() == Texts{"user:Hello"});

  remember("Has a dog.");
  CHECK(holds(use("forget", R"({"id": 1})"), "no fact 1"));
  CHECK(use("list_facts", "{}") == "[2] Has a dog.");
  CHECK(command("/facts").text == "[2] Has a dog.");
  CHECK_THROWS_AS(command("/forget dog"), Error);
  command("/forget 2");
  CHECK(command("/facts").text == "Nothing is remembered.");
}

TEST_CASE("a full memory refuses rather than drops, and a note picks the facts nearest to the message") {
  RememberingBot bot("max_facts: 20, max_note_bytes: 100");
  bot.remember("The sister is called Zoë.");
  for (int count = 1; count < 20; ++count) bot.remember(fmt::format("The locker {} is empty.", count));

  CHECK(holds(bot.remember("One too many."), "forget one"));
  bot.say("What is the age of zoe?");
  CHECK(bot.mentions("[1] The sister") == 1);
  CHECK(bot.mentions("locker 19") == 1);
  CHECK(bot.mentions("locker 5") == 0);
}

TEST_CASE_FIXTURE(RememberingBot,
                  "the model finds an old message under another of the person's ids, and reads around it") {
  for (const char* text : {"Before", "The spare key is under the gnome", "After"}) say(text, {"telegram:1", "house"});

  const std::string hit = use("search_history", R"({"query": "where is that gnome? go on"})", {"ana"});
  CHECK(hit == R"({"conversation":"house","user":"telegram:1","message":6,"date":"2026-03-01","role":"user",)"
               R"("text":"The spare key is under the gnome"})"
               "\n" +
                   hit.substr(hit.find('\n') + 1));
  CHECK(!holds(hit, "Go on."));
  const std::string around =
      use("read_history", R"({"conversation": "house", "user": "telegram:1", "message": 6})", {"ana"});
  CHECK(holds(around, "Before"));
  CHECK(holds(around, "After"));
}

TEST_CASE_FIXTURE(RememberingBot, "one person's facts and history reach nobody else's request, nor a group's") {
  say("my code is 4417", {"ana"});
  remember("The code is 4417.", "ana");
  requests.clear();

  for (const auto& [owner, author] : {std::pair("ben", "ben"), {"group", "ben"}, {"group", "ana"}, {"ben", "ana"}}) {
    use("list_facts", "{}", {owner}, author);
    use("search_history", R"({"query": "code"})", {owner}, author);
    CHECK(holds(use("read_history", R"({"conversation": "default", "user": "ana", "message": 2})", {owner}, author),
                "no such message"));
    use("forget", R"({"id": 1})", {owner}, author);
  }

  for (const Request& request : requests)
    CHECK(!holds(fmt::to_string(fmt::join(describe(request.messages), "")), "4417"));
  CHECK(command("/facts", {"telegram:1"}).text == "[1] The code is 4417.");
}

TEST_CASE("a summarized turn can still be found") {
  RememberingBot bot("", "{summarize: {keep_turns: 1}}");
  for (const char* text : {"The key is under the gnome", "Two", "Three"}) bot.say(text);
  bot.script = {says("They talked.")};
  bot.command("/compact");
  bot.say("Four");
  REQUIRE(bot.mentions("gnome") == 0);

  CHECK(holds(bot.use("search_history", R"({"query": "gnome"})"), "under the gnome"));
}

}  // namespace
}  // namespace confab::testing
