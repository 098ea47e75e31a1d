#include <doctest/doctest.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "unit/test_bot.hpp"

namespace confab::testing {
namespace {

struct SentMessage {
  std::optional<Outcome> outcome;
  /// The turn in which it was acknowledged.
  std::uint64_t opened = 0;
  Texts steered;
};

/// Its tool `work` runs until `finish_work`.
class SteeredBot : public TestBot {
 public:
  SteeredBot() {
    tool("work", [this](ToolContext&) -> Task<std::string> {
      co_await work_done_.wait();
      co_return "done";
    });
  }

  static Prompt steering(const std::string& text, const std::string& author = "") {
    return {.parts = {Text{text}}, .id = "id-" + text.substr(0, 8), .author = author, .steers = true};
  }

  /// Nothing runs before the next `settle`.
  std::shared_ptr<SentMessage> post(Prompt prompt) {
    auto sent = std::make_shared<SentMessage>();
    Listener listener{.on_event =
                          [sent](const Event& event) {
                            if (event.kind == Event::Kind::steered) sent->steered.emplace_back(event.detail);
                          },
                      .on_opened = [sent](std::uint64_t turn, Seq) { sent->opened = turn; }};
    const auto keep = [](Task<Outcome> turn, std::shared_ptr<SentMessage> into) -> Task<> {
      into->outcome = co_await std::move(turn);
    };
    environment.start(keep(bot->door(this_program).send(std::move(prompt), std::move(listener)), sent));
    return sent;
  }

  std::shared_ptr<SentMessage> write(Prompt prompt) {
    auto sent = post(std::move(prompt));
    environment.settle();
    return sent;
  }

  /// Opens a turn that is then in its tool.
  std::shared_ptr<SentMessage> begin_work(const std::string& text = "A") {
    script.push_back(calls({{"c", "work"}}));
    return write(steering(text));
  }

  void finish_work() {
    work_done_.set();
    environment.settle();
  }

  Script until_work_is_done(std::string text) {
    return [this, text = std::move(text)](ModelCall&) -> Task<Reply> {
      co_await work_done_.wait();
      co_return Reply{.parts = {Text{text}}};
    };
  }

 private:
  Signal work_done_;
};

std::pair<std::uint64_t, bool> place_of(const std::shared_ptr<SentMessage>& sent) {
  REQUIRE(sent->outcome);
  return {sent->outcome->turn, sent->outcome->joined};
}

std::pair<std::uint64_t, bool> opened(std::uint64_t turn) { return {turn, false}; }
std::pair<std::uint64_t, bool> joined(std::uint64_t turn) { return {turn, true}; }

TEST_CASE_FIXTURE(SteeredBot, "a message joins its author's turn at the next model call, and is answered once") {
  start("plugins: [work]");
  const auto a = begin_work();
  const auto b = write(steering("B"));
  CHECK(b->opened == 0);
  script.emplace_back([&](ModelCall&) -> Task<Reply> {
    CHECK(b->opened == 1);
    co_return Reply{.parts = {Text{"both"}}};
  });

  finish_work();

  CHECK(last_request().back() == "user:B");
  CHECK(place_of(a) == opened(1));
  CHECK(place_of(b) == joined(1));
  CHECK(a->steered == Texts{"id-B"});
  restart();
  for (const Outcome& outcome : {b->outcome.value(), send(steering("B"))}) {
    CHECK(outcome.text == "both");
    CHECK(outcome.id == "id-B");
    CHECK(outcome.joined);
  }
  CHECK_FALSE(send(steering("A")).joined);
  CHECK(send("other words", "id-B").error.value().code() == Errc::id_conflict);
  CHECK(requests.size() == 2);
}

TEST_CASE_FIXTURE(SteeredBot, "messages that are sent at once are in one request") {
  start();
  const std::vector sent{post(steering("A")), post(steering("B")), post(steering("C"))};
  environment.settle();

  CHECK(requests.size() == 1);
  CHECK(last_request() == Texts{"user:A", "user:B", "user:C"});
  CHECK(place_of(sent[2]) == joined(1));
}

TEST_CASE_FIXTURE(SteeredBot, "those that come during the last model call, or before a stop, share the next turn") {
  start();
  script.push_back(until_work_is_done("first"));
  const auto a = write(steering("A"));
  const auto b = write(steering("B"));
  const auto c = write(steering("C"));

  SUBCASE("answered") { finish_work(); }
  SUBCASE("stopped") {
    bot->cancel({});
    environment.settle();
    CHECK(a->outcome.value().status == Status::cancelled);
  }

  CHECK(place_of(b) == opened(2));
  CHECK(place_of(c) == joined(2));
  CHECK(c->outcome.value().text == "re: C");
  CHECK(requests.size() == 2);
}

TEST_CASE_FIXTURE(SteeredBot, "what may not join keeps its turn, and no later message passes it") {
  start("plugins: [work]");
  begin_work();
  Prompt apart = steering("B");
  SUBCASE("it does not steer") { apart.steers = false; }
  SUBCASE("another wrote it") { apart.author = "bo"; }
  SUBCASE("it has other settings") { apart.settings = TurnSettings{.instructions = "Rhyme."}; }
  const auto b = write(apart);
  const auto c = write(steering("C"));

  finish_work();

  CHECK(place_of(b) == opened(2));
  CHECK(place_of(c) == (apart.steers ? opened(3) : joined(2)));
}

TEST_CASE_FIXTURE(SteeredBot, "a message does not pass a command that waits") {
  start("plugins: [work]");
  begin_work();
  const auto undo = [](Door door) -> Task<> { co_await door.run_command({.line = "/undo"}); };
  environment.start(undo(bot->door(this_program)));
  environment.settle();
  write(steering("B"));

  finish_work();

  CHECK(transcript() == Texts{"user:B", "assistant:re: B"});
}

TEST_CASE_FIXTURE(SteeredBot, "a message whose file is gone fails by itself") {
  start("plugins: [work]");
  const auto a = begin_work();
  const auto b = write({.parts = {Attachment{.name = "gone.txt", .digest = std::string(64, 'a')}}, .steers = true});

  finish_work();

  CHECK(a->outcome.value().status == Status::completed);
  CHECK(b->outcome.value().error.value().code() == Errc::not_found);
}

TEST_CASE_FIXTURE(SteeredBot, "a turn that is out of steps leaves a message to the next") {
  start("plugins: [work]\nmax_steps: 1");
  const auto a = begin_work();
  const auto b = write(steering("B"));

  finish_work();

  CHECK(a->outcome.value().error.value().code() == Errc::too_many_steps);
  CHECK(place_of(b) == opened(2));
}

TEST_CASE_FIXTURE(SteeredBot, "a turn that is rolled back frees the ids of all its messages") {
  start();
  script.push_back(fails(Errc::refused));
  const std::vector sent{post(steering("A")), post(steering("B"))};
  environment.settle();
  REQUIRE(sent[1]->outcome.value().status == Status::failed);

  CHECK(send("anew", "id-B").status == Status::completed);
  CHECK(transcript() == Texts{"user:anew", "assistant:re: anew"});
}

TEST_CASE_FIXTURE(SteeredBot, "a message that is refused after a tool has run does not reach the model later") {
  start("plugins: [work]");
  const auto a = begin_work();
  const auto b = write(steering("B"));
  script.push_back(fails(Errc::refused));
  finish_work();
  REQUIRE(b->outcome.value().error.value().code() == Errc::refused);
  SUBCASE("at once") {}
  SUBCASE("after a restart") { restart(); }

  CHECK(send("C").status == Status::completed);

  CHECK(last_request().size() == 4);
  CHECK(std::ranges::count(last_request(), "user:B") == 0);
  CHECK(std::ranges::count(transcript(), "user:B") == 0);
  CHECK(send(steering("B")).error.value().code() == Errc::refused);
}

TEST_CASE_FIXTURE(SteeredBot, "after a crash, the id of a joined message finishes its turn") {
  start();
  die_at_append(3);
  const std::vector sent{post(steering("A")), post(steering("B"))};
  environment.settle();
  REQUIRE(sent[1]->opened == 1);
  restart();

  const Outcome outcome = send(steering("B"));

  CHECK(outcome.joined);
  CHECK(recovered.at(0).id == "id-A");
  CHECK(transcript() == Texts{"user:A", "user:B", "assistant:re: B"});
}

TEST_CASE_FIXTURE(SteeredBot, "hooks see the later words, and their notes leave what was sent as it was") {
  Texts seen;
  plugin("noter", [&](PluginSetup& setup) {
    setup.before_send([&](BeforeSend& turn) -> Task<> {
      if (turn.occasion() == BeforeSend::Occasion::first_call) seen.push_back(turn.message().text());
      turn.attach_note("on " + turn.messages().back().text());
      co_return;
    });
  });
  start("plugins: [work, noter]");
  begin_work();
  const Texts first = last_request();
  write(steering("B"));
  finish_work();
  const Texts second = last_request();
  restart();
  send("C");

  CHECK(seen == Texts{"A", "A\n\nB", "C"});
  CHECK(second.front() == first.front());
  CHECK(second.back().find("on B") != std::string::npos);
  CHECK(std::ranges::mismatch(second, last_request()).in1 == second.end());
}

TEST_CASE_FIXTURE(SteeredBot, "/retry sends all the messages of a turn again, and /undo takes them back") {
  start();
  post(steering("A"));
  write(steering("B"));

  SUBCASE("retry") { CHECK(command("/retry").send == std::vector<Part>{Text{"A"}, Text{"B"}}); }
  SUBCASE("undo") { CHECK(command("/undo").text == "Took back \"A…\" (2 messages) and its reply."); }
  CHECK(transcript().empty());
}

TEST_CASE_FIXTURE(SteeredBot, "a turn that is too long loses its tool rounds before any of its messages") {
  tool("read", [](ToolContext&) -> Task<std::string> { co_return std::string(2000, 'x'); });
  start("plugins: [work, read]\nmax_steps: 40");
  begin_work();
  write(steering("B"));
  for (int round = 0; round < 30; ++round) script.push_back(calls({{"r" + std::to_string(round), "read"}}));

  finish_work();

  REQUIRE(last_request().size() < 60);
  CHECK(last_request().at(0) == "user:A");
  CHECK(last_request().at(1) == "user:B");
}

TEST_CASE_FIXTURE(SteeredBot, "the sender of a joined message is told that it did not fit") {
  start();
  post(steering("A"));
  const auto b = write(steering(std::string(40'000, 'b')));

  CHECK(b->outcome.value().unseen == Texts{"this message is too long for small, which gets only an excerpt"});
}

TEST_CASE_FIXTURE(SteeredBot, "a turn that parks takes in no message, and others steer on the side") {
  plugin("pay", [](PluginSetup& setup) {
    setup.add_tool({.spec = {"pay"},
                    .run = [](ToolContext&) -> Task<std::string> { co_return "paid"; },
                    .approve = Approval::ask});
  });
  start("plugins: [work, pay]");
  script.push_back(calls({{"c", "work"}, {"p", "pay"}}));
  const auto a = write(steering("A", "ana"));

  SUBCASE("its author's yes is no consent") {
    const auto yes = write(steering("yes", "ana"));
    finish_work();
    CHECK(place_of(yes) == opened(2));
    CHECK(std::ranges::none_of(transcript(), [](const std::string& line) { return line.ends_with("paid"); }));
  }
  SUBCASE("another's messages share a turn") {
    write(steering("B", "bo"));
    const auto c = write(steering("C", "bo"));
    finish_work();
    CHECK(place_of(c) == joined(1));
    CHECK(send(steering("C", "bo")).joined);
    CHECK(transcript("default-aside") == Texts{"user:B", "user:C", "assistant:re: C"});
  }
  CHECK(a->outcome.value().status == Status::awaiting_approval);
}

}  // namespace
}  // namespace confab::testing
