#include <doctest/doctest.h>

#include <string>
#include <utility>

#include "models/request/lessons.hpp"
#include "unit/test_bot.hpp"

namespace confab::testing {
namespace {

/// It has two turns of history, and 130 other conversations whose replies outlast the test.
class CrowdedBot : public TestBot {
 public:
  CrowdedBot() {
    tool("work");
    start("plugins: [work]");
    send("a");
    send("b");
    for (int other = 0; other < 130; ++other) {
      script.emplace_back([this](ModelCall&) -> Task<Reply> {
        co_await test_ended_.wait();
        co_return Reply{.parts = {Text{"done"}}};
      });
      send_later("wait", {}, "other" + std::to_string(other));
    }
    requests.clear();
  }
  ~CrowdedBot() override {
    test_ended_.set();
    stop();
  }

  /// Is done with the history, as the built-in providers are, and takes a second before it goes on with `rest`.
  Script slowly(Script rest, std::string first_words = "") {
    return [this, rest = std::move(rest), words = std::move(first_words)](ModelCall& call) -> Task<Reply> {
      call.stream_text(words);
      CHECK(dynamic_cast<LearningCall&>(call).let_history_go());
      co_await environment.clock().sleep(std::chrono::seconds(1));
      in_memory = describe(call.request().messages);
      co_return co_await rest(call);
    };
  }

  static Texts history_and(const Texts& more) {
    Texts all{"user:a", "assistant:re: a", "user:b", "assistant:re: b"};
    all.insert(all.end(), more.begin(), more.end());
    return all;
  }

  /// What was left of the request while its reply streamed.
  Texts in_memory;

 private:
  Signal test_ended_;
};

TEST_CASE_FIXTURE(CrowdedBot, "in a crowd the history leaves memory, and is back for a retry and a tool round") {
  script = {slowly(fails(Errc::stream_broken)), slowly(calls({{"c1", "work"}})), slowly(says("ok"))};

  CHECK(send("c").text == "ok");
  send("d");

  CHECK(in_memory == Texts{"user:c", "assistant:call c1 work", "tool:c1=done"});
  REQUIRE(requests.size() == 4);
  CHECK(describe(requests[0].messages) == history_and({"user:c"}));
  CHECK(describe(requests[1].messages) == history_and({"user:c"}));
  CHECK(describe(requests[2].messages) == history_and(in_memory));
  CHECK(last_request() == history_and({"user:c", "assistant:call c1 work", "tool:c1=done", "assistant:ok", "user:d"}));
}

TEST_CASE_FIXTURE(CrowdedBot, "a turn that is cancelled in a crowd keeps its words and its history") {
  Duration streamed_for{};
  SUBCASE("before the history has left") { streamed_for = Duration(50); }
  SUBCASE("after it has left") { streamed_for = Duration(500); }
  script = {slowly(says("never"), "Once upon")};
  const auto outcome = send_later("c");
  wait(streamed_for);

  CHECK(bot->cancel({}));
  wait(std::chrono::seconds(2));
  send("d");

  CHECK(outcome->value().status == Status::cancelled);
  CHECK(last_request() == history_and({"user:c", "assistant:Once upon", "user:d"}));
}

TEST_CASE_FIXTURE(CrowdedBot, "one failure to read the history again does not cost the reply") {
  script = {slowly(says("ok"))};
  const auto outcome = send_later("c");
  store.failing_reads = 1;

  wait(std::chrono::seconds(2));

  CHECK(store.failing_reads == 0);
  CHECK(outcome->value().status == Status::completed);
  CHECK(transcript() == history_and({"user:c", "assistant:ok"}));
}

TEST_CASE_FIXTURE(CrowdedBot, "a turn whose history cannot be read again stays open, and is finished with all of it") {
  script = {slowly(calls({{"c1", "work"}}))};
  const auto outcome = send_later("c");
  store.failing_reads = 2;
  wait(std::chrono::seconds(2));

  send("d");

  CHECK(outcome->value().error.value().code() == Errc::store_failed);
  REQUIRE(requests.size() == 3);
  CHECK(describe(requests[1].messages) == history_and({"user:c"}));
  CHECK(last_request() == history_and({"user:c", "assistant:re: c", "user:d"}));
}

}  // namespace
}  // namespace confab::testing
