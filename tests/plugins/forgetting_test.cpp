#include <doctest/doctest.h>
#include <fmt/format.h>

#include <array>
#include <confab/search.hpp>
#include <random>

#include "log/quotes/filling.hpp"
#include "log/quotes/trace.hpp"
#include "plugins/helpers.hpp"

namespace confab::testing {
namespace {

using std::chrono::days;

/// All that a provider would send.
std::string all_of(const Request& request) {
  std::string text = request.summary;
  for (const Message& message : request.messages) {
    text += describe(message);
    for (const Part& part : message.parts()) {
      if (const auto* call = part.as<ToolCall>()) text += call->arguments;
      if (const auto* reasoning = part.as<Reasoning>()) text += reasoning->text;
    }
    text += '\n';
  }
  return text;
}

struct ForgetfulBot : TestBot {
  void begin(const std::string& plugins = "", const std::string& more = "") {
    start(fmt::format("model: large\nplugins: [memory, {}]\nusers: {{ana: {{ids: [local, 'telegram:1']}}}}\n{}",
                      plugins, more));
  }

  /// A second later than whatever came before. Gives the last request.
  std::string say(const std::string& text, Address to = {}, const std::string& author = "") {
    wait(std::chrono::seconds(1));
    REQUIRE(send({.to = std::move(to), .parts = {Text{text}}, .author = author}).status == Status::completed);
    return all_of(requests.back());
  }

  std::string use(const std::string& tool, const std::string& arguments, Address to = {},
                  const std::string& text = "Go on.", const std::string& author = "") {
    script = {calls_tool(tool, arguments), says("Done.")};
    return say(text, std::move(to), author);
  }

  void erase(const std::string& conversation) {
    environment.run(bot->door(this_program).erase({.selection = {{bot->config().name, "local", conversation}}}, {}));
  }

  void remember(const std::string& fact, Address to = {}, const std::string& text = "Go on.") {
    use("remember", fmt::format(R"({{"fact": "{}"}})", fact), std::move(to), text);
  }

  void forget(int id) {
    wait(std::chrono::seconds(1));
    command(fmt::format("/forget {}", id));
  }

  std::string stored(const Address& address = {}) {
    std::string text;
    const Scope scope{bot->config().name, address.owner, address.conversation};
    for (const StoredRecord& record : environment.run(memory->read(scope, {}))) text += record.json;
    return text;
  }

  /// The store that can fail has no search index.
  Store& store_for_start() override { return can_fail ? store : *memory; }
  bool can_fail = false;
};

TEST_CASE_FIXTURE(ForgetfulBot, "a note stores no copy of a fact, and is the same bytes while the fact stands") {
  begin();
  remember("Has a wombat.", {.conversation = "elsewhere"});
  const std::string first = say("One");
  CHECK(holds(first, "earlier list:\n[1] Has a wombat."));
  const std::string listed = use("list_facts", "{}");
  CHECK(listed.starts_with(first));
  CHECK(holds(listed, "call=[1] Has a wombat."));

  restart();
  CHECK(say("Two").starts_with(listed));
  CHECK(!holds(stored(), "wombat"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a forgotten fact is in no later request of any conversation, fork or group") {
  begin();
  const std::vector<Address> places{{}, {.conversation = "copy"}, {"telegram:1", "chat"}};
  remember("Has a wombat.");
  remember("Lives in Porto.");
  use("remember", R"({"fact": "Has a wombat."})", {"group"}, "Go on.", "local");
  use("list_facts", "{}");
  command("/fork copy");
  for (const Address& place : places) CHECK(holds(say("Hello", place), "wombat"));

  SUBCASE("by command") { forget(1); }
  SUBCASE("by the model, whose next round lacks it too") { CHECK(!holds(use("forget", R"({"id": 1})"), "wombat")); }

  for (const bool restarts : {false, true}) {
    if (restarts) restart();
    for (const Address& place : places) {
      const std::string request = say("Again", place);
      CHECK(!holds(request, "wombat"));
      CHECK(holds(request, "[2] Lives in Porto."));
    }
    CHECK(!holds(say("Again", {"group"}, "ben"), "wombat"));
  }
  const std::string before = say("And then");
  CHECK(holds(before, R"({"fact": "Lives in Porto."})"));
  CHECK(say("The prefix is stable again").starts_with(before));
  CHECK(std::ranges::count(last_end().changes,
                           Change{"confab", "left out what has been forgotten or erased, or has expired"}) == 1);

  start("model: large");
  CHECK(!holds(say("Without the plugin"), "wombat"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "replies and reasoning lose a forgotten fact, and the person's own message stays") {
  begin();
  remember("Has a wombat called Marmalade.", {}, "I got a wombat, Marmalade.");
  script = {[](ModelCall&) -> Task<Reply> {
    co_return Reply{.parts = {Part(Reasoning{"They own a marsupial."}, {"l"}),
                              Text{"Good question. Your wombat is Marmalade! Anything else?"}}};
  }};
  say("What is my pet called?");
  forget(1);

  script = {says("A wombat called Marmalade, you say.")};
  const std::string request = say("Guess");
  CHECK(holds(request, "user:I got a wombat, Marmalade."));
  CHECK(holds(request, "assistant:Good question. [forgotten] Anything else?"));
  CHECK(!holds(request, "marsupial"));
  CHECK(holds(say("What is said afterwards stays"), "A wombat called Marmalade, you say."));
  CHECK(holds(stored(), "Your wombat is Marmalade!"));

  CHECK(!holds(use("search_history", R"({"query": "got pet"})", {.conversation = "new"}), "wombat"));
  CHECK(holds(command("/search got").text, "I got a wombat"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a fact that is replaced by a fuller one hides no reply") {
  begin();
  remember("Has a wombat.");
  script = {says("A wombat, how nice.")};
  say("Hello");
  use("forget", R"({"id": 1})");
  remember("Has a wombat called Marmalade.");

  CHECK(holds(say("Again"), "A wombat, how nice."));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a summary goes with a forgotten fact, and the next is made without it") {
  begin("{summarize: {keep_turns: 1}}");
  say("I am flying to Rome.");
  remember("Has a wombat.", {}, "I keep a marsupial.");
  use("list_facts", "{}");
  script = {says("You have a wombat. It is late.")};
  say("Which pet?");
  say("Last");
  script = {says("Rome, and an Australian animal.")};
  command("/compact");
  CHECK(!holds(all_of(requests.back()), "[1] Has a wombat"));
  command("/fork copy");
  REQUIRE(holds(say("Hello"), "Australian"));

  forget(1);
  const auto check_clean = [](const std::string& request) {
    for (const char* word : {"Australian", "marsupial", "wombat"}) CHECK(!holds(request, word));
    CHECK(holds(request, "flying to Rome"));
    CHECK(holds(request, "It is late."));
  };
  check_clean(say("Again"));
  check_clean(say("Again", {.conversation = "copy"}));
  script = {says("Only Rome.")};
  command("/compact");
  check_clean(all_of(requests.back()));

  restart();
  CHECK(holds(say("And now"), "Only Rome."));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a summary that was under way when a fact was forgotten is not stored") {
  begin("{summarize: {keep_turns: 0, above_tokens: 1}}");
  Signal release;
  script = {calls_tool("remember", R"({"fact": "Has a wombat."})"), says("Done."),
            after(release, says("A marsupial."))};
  say("Note this");
  environment.settle();
  REQUIRE(script.empty());
  forget(1);
  release.set();
  environment.settle();

  CHECK(!holds(stored(), "marsupial"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "the summary from before a fact was known comes back, unless it shows the fact") {
  begin("{summarize: {keep_turns: 0}}");
  for (const char* summary : {"They greeted.", "They have a wombat."}) {
    say("Hello");
    script = {says(summary)};
    command("/compact");
  }
  remember("Has a wombat.");
  script = {says("A marsupial.")};
  command("/compact");
  use("forget", R"({"id": 1})");

  say("Again");
  CHECK(last_request().front() == "user:note They greeted.");
  script = {says("All but that.")};
  command("/compact");
  CHECK(holds(all_of(requests.back()), "They greeted."));
  restart();
  CHECK(say("And now").starts_with("user:note All but that."));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a result that quotes a conversation loses those lines when it is erased") {
  begin();
  say("The \"key\" is\nunder the gnome", {.conversation = "house"});
  say("A gnome has a hat", {.conversation = "garden"});
  use("search_history", R"({"query": "gnome"})");
  const std::string before = use("read_history", R"({"conversation": "house", "message": 2})");
  CHECK(holds(before, R"("text":"The \"key\" is\nunder the gnome"})"));
  CHECK(!holds(stored(), "under the"));

  erase("house");
  const std::string request = say("Again");
  CHECK(!holds(request, "under the"));
  CHECK(holds(request, "A gnome has a hat"));

  restart();
  say("Another text in the same place", {.conversation = "house"});
  CHECK(!holds(say("Again"), "Another text"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a result that a hook has shortened goes whole with any of its sources") {
  begin("{record_tools: {max_result_bytes: 100}}");
  for (int count = 1; count <= 9; ++count) remember(fmt::format("Knows word{}.", count), {.conversation = "elsewhere"});
  const std::string request = use("list_facts", "{}");
  CHECK(holds(request, "call=[1] Knows word1.\n[2] Knows word2.\n[3] Knows word\n[excerpt"));
  CHECK(!holds(stored(), "word1"));

  forget(3);
  CHECK(holds(say("Again"), "call=[This has been forgotten or erased.]"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a fact expires with retention, counted from when it was last remembered") {
  begin("", "retention: 90d");
  remember("Has a wombat.", {.conversation = "elsewhere"});
  remember("Lives in Porto.", {.conversation = "elsewhere"});
  wait(days(80));
  remember("Lives in Porto.");
  REQUIRE(holds(say("Hello"), "wombat"));

  wait(days(10) + Duration(1));
  const std::string request = say("Again");
  CHECK(!holds(request, "wombat"));
  CHECK(holds(request, "[2] Lives in Porto."));

  wait(days(82));
  const auto facts = environment.run(memory->read_state({bot->config().name, "ana"}, "plugin/memory/facts"));
  CHECK(facts == R"({"next":3,"facts":[]})");
}

TEST_CASE_FIXTURE(ForgetfulBot, "the retention of the first release's facts counts from the upgrade") {
  begin();
  const std::vector<StateWrite> old{
      {{bot->config().name, "ana"}, "plugin/memory/facts", R"({"next":2,"facts":[{"id":1,"text":"Has a wombat."}]})"}};
  environment.run(memory->write_state(old));
  wait(days(1000));
  begin("", "retention: 90d");

  SUBCASE("it lasts the whole time") {
    wait(days(89));
    CHECK(command("/facts").text == "[1] Has a wombat.");
  }
  SUBCASE("it leaves the store, though the person never comes back") {
    wait(days(92));
    CHECK(environment.run(memory->read_state(old.front().scope, old.front().key)) == R"({"next":2,"facts":[]})");
  }
}

TEST_CASE_FIXTURE(ForgetfulBot, "a remember that a crash repeats does not bring back what was forgotten meanwhile") {
  can_fail = true;
  begin();
  script = {calls_tool("remember", R"({"fact": "Has a wombat."})")};
  die_at_append(4);
  send("Note this");
  store.fault_for = {};
  restart();
  forget(1);

  CHECK(!holds(say("Again"), "wombat"));
  CHECK(command("/facts").text == "Nothing is remembered.");
}

TEST_CASE_FIXTURE(ForgetfulBot, "the copy that a failed retry leaves forgets like the original") {
  begin();
  remember("Has a wombat.");
  script = {says("You have a wombat.")};
  say("Which pet?");
  forget(1);
  wait(days(1));
  command("/retry");
  script = {fails(Errc::unauthorized)};
  send("Which pet?");

  CHECK(holds(say("Again"), "assistant:[forgotten]"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a forgotten fact's turn is hidden for good, and none of the same millisecond is") {
  begin();
  const Time opened = environment.clock().now();
  script = {calls_tool("remember", R"({"fact": "Owns a marsupial."})"), says("Gustav suits a wombat.")};
  send({.to = {.conversation = "told"}, .parts = {Text{"My wombat is Gustav."}}});
  script = {says("A wombat may snore.")};
  send({.to = {.conversation = "other"}, .parts = {Text{"My wombat sleeps."}}});
  REQUIRE(environment.clock().now() == opened);
  for (int id = 1; id <= 260; ++id) {
    forget(id);
    remember(fmt::format("Likes x{}.", id), {.conversation = fmt::format("c{}", id)});
  }

  const std::string request = use("search_history", R"({"query": "wombat"})");

  CHECK(holds(request, "sleeps"));
  CHECK(holds(request, "snore"));
  CHECK_FALSE(holds(request, "Gustav"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "a cut between tool rounds does not take the facts away") {
  begin("{trim: {max_messages: 4, cut_to: 1}}");
  remember("Has a wombat.", {.conversation = "elsewhere"});
  say("One");
  requests.clear();
  script = {calls_tool("missing", "{}"), calls_tool("missing", "{}"), says("Done.")};
  say("Two");

  REQUIRE(!holds(all_of(requests.back()), "user:One"));
  for (const Request& request : requests) CHECK(holds(all_of(request), "wombat"));
}

TEST_CASE_FIXTURE(ForgetfulBot, "any plugin's note can quote a message, for as long as that is there") {
  plugin("recall", [](PluginSetup& setup) {
    setup.before_send([](BeforeSend& turn) -> Task<> {
      QuotingText note;
      for (const Hit& hit : co_await turn.archive()->search({.text = "gnome"})) {
        if (turn.message().text() == "Where?") note.add("Said before: ").quote(hit.passage).add("\n");
      }
      turn.attach_note(std::move(note));
    });
  });
  start("plugins: [recall]");
  script = {says("Noted.")};
  say("It is under the gnome", {.conversation = "house"});
  const std::string first = say("Where?");
  CHECK(first == "user:Where?|note Said before: It is under the gnome\n\n");
  CHECK(say("Thanks").starts_with(first));

  erase("house");
  CHECK(say("Again").starts_with("user:Where?\n"));
}

TEST_CASE("a sentence that holds most of a forgotten fact is recognized, and one about another fact is not") {
  const auto censored = [](const char* fact, const char* text) {
    const Trace trace = Trace::of(fact, std::array<std::string_view, 1>{"The locker 6 is empty."});
    return without_traces(text, std::array{&trace});
  };
  CHECK(censored("Lives in Porto.", "Hi.\nYou live in PORTO. Bye") == "Hi.\n[forgotten] Bye");
  CHECK(censored("Lives in Porto.", "He lives in Paris.") == "He lives in Paris.");
  CHECK(censored("The locker 5 is empty.", "Locker 6 is empty. Take 5. Locker 5 is empty.") ==
        "Locker 6 is empty. Take 5. [forgotten]");
  CHECK(censored("Has a cat. It is Tom. It is ill.", "Well. A cat. Tom. Ill. So.") ==
        "Well. [forgotten] [forgotten] [forgotten] So.");
  CHECK(censored("猫叫小花", "好的。你的猫叫小花。再见") == "好的。[forgotten]再见");
}

TEST_CASE("however a quoting text is edited, its own words and quotes give the edited text") {
  std::mt19937 random(7);
  const std::array<std::string, 5> pieces{"a", "ab\n", "\"é\"", "", "aaa"};
  const auto piece = [&] { return pieces.at(random() % pieces.size()); };
  for (int round = 0; round < 2000; ++round) {
    QuotingText text;
    std::vector<std::string> passages;
    for (auto count = random() % 5; count > 0; --count) {
      const Quotable passage{.source = {.number = passages.size()}, .text = piece()};
      passages.push_back(passage.text);
      random() % 2 == 0 ? text.add(piece()).quote(passage) : text.quote_in_json(passage).add(piece());
    }
    std::string edited = text.text();
    edited = valid_utf8(edited.replace(random() % (edited.size() + 1), random() % 4, piece()));
    text.edit(edited);

    std::string filled = text.own_words();
    for (auto quote = text.quotes().rbegin(); quote != text.quotes().rend(); ++quote)
      filled.insert(quote->at, quoted_as(quote->form, passages.at(quote->source.number)));
    REQUIRE(filled == edited);
  }
}

}  // namespace
}  // namespace confab::testing
