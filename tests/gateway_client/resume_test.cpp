// What the gateway provider does about drops, crashes and losses.
#include <doctest/doctest.h>

#include "gateway_client/fake_gateway.hpp"

namespace confab::testing {
namespace {

using namespace std::chrono_literals;

Json resume_from(int seq) { return {{"type", "resume"}, {"from_seq", seq}}; }

/// A turn whose events 0 to 4 have come.
struct MidReply : GatewayRig {
  MidReply() {
    start("model: auto, max_context: 8000, retries: 0");
    ask("Hi");
    for (int seq = 0; seq < 5; ++seq) delta(seq, std::to_string(seq));
  }

  void check_fresh_start(const std::string& cause) {
    REQUIRE(turns.size() == 2);
    CHECK(line().request.url.ends_with("/stream"));
    CHECK(turns[1]["messages"] == turns[0]["messages"]);
    CHECK(bot.shown.empty());
    CHECK(bot.environment.logged == Texts{"a reply was lost, since " + cause + "; starting afresh"});
    delta(0, "New");
    complete(1);
    CHECK(bot.transcript() == Texts{"user:Hi", "assistant:New"});
  }
};

TEST_CASE_FIXTURE(MidReply, "a reconnect has the session id, the same key, and resumes one past the last event") {
  answers = {{.last_seq = 7, .is_running = true}};
  drop();
  for (int seq = 3; seq < 8; ++seq) delta(seq, std::to_string(seq));
  complete(8);

  CHECK(line().request.url == lines[0]->request.url + "/s1");
  CHECK(line().request.headers == lines[0]->request.headers);
  CHECK(line().sent == std::vector{resume_from(5)});
  CHECK(bot.shown == "01234567");
  CHECK(bot.transcript() == Texts{"user:Hi", "assistant:01234567"});
}

TEST_CASE("a client that has seen no event resumes from 0") {
  GatewayRig rig;
  rig.start();
  rig.ask("Hi");
  rig.answers = {{.is_running = true}};
  rig.drop();
  rig.delta(0, "ok");
  rig.complete(1);

  CHECK(rig.line().sent == std::vector{resume_from(0)});
  CHECK(rig.outcome().text == "ok");
}

TEST_CASE("a request that never arrived is sent again in the same session") {
  GatewayRig rig;
  rig.start();
  rig.converse("One", 0);
  rig.ask("Two");
  rig.answers = {{.last_seq = 2}};
  rig.drop();
  CHECK(rig.line().types() == Texts{"resume"});
  rig.tell({{"type", "notice"}, {"seq", 2}});
  rig.delta(3, "Second");
  rig.complete(4);

  CHECK(rig.line().sent == std::vector{resume_from(2), rig.turns[1]});
  CHECK(rig.outcome().text == "Second");
}

TEST_CASE_FIXTURE(MidReply, "other requests' events and unknown frames are not applied, but their numbers count") {
  event(5, "text.delta", {{"request_id", "other"}, {"text", "foreign"}});
  event(6, "turn.complete", {{"request_id", "other"}});
  event(7, "thinking.delta", {{"text", "unknown"}});
  tell({{"type", "weather"}});
  answers = {{.last_seq = 8}};
  drop();
  complete(8);

  CHECK(line().sent == std::vector{resume_from(8)});
  CHECK(outcome().text == "01234");
}

TEST_CASE_FIXTURE(MidReply, "a missing pong is a drop, and resume goes before the next ping") {
  answers = {{.last_seq = 4, .is_running = true}};
  pass(19s);
  CHECK(lines.size() == 1);
  pass(1s);
  REQUIRE(lines.size() == 2);
  CHECK(lines[0]->is_over);
  pass(10s);
  complete(5);

  CHECK(line().types() == Texts{"resume", "ping"});
  CHECK(outcome().text == "01234");
}

TEST_CASE_FIXTURE(MidReply, "reconnects back off, and an outage longer than idle_timeout costs nothing") {
  answers.assign(30, {.error = Errc::network});
  answers[2] = {.status = 503};
  answers.push_back({.last_seq = 5});
  drop();
  pass(connect_times[1] + 4s - bot.environment.clock().now());
  CHECK(connect_times.size() == 5);
  while (!answers.empty()) pass(1s);
  complete(5);

  CHECK(connect_times[1] == connect_times[0]);
  CHECK(connect_times.back() - connect_times[1] > 2min);
  CHECK(connect_times[31] - connect_times[30] <= 8s);
  CHECK(outcome().text == "01234");
}

TEST_CASE_FIXTURE(MidReply, "connections that drop as soon as they are greeted back off too") {
  answers.assign(2, {.last_seq = 4, .is_running = true});
  drop();
  drop();
  CHECK(lines.size() == 2);
  pass(1s);
  CHECK(lines.size() == 3);
  complete(5);
}

TEST_CASE_FIXTURE(MidReply, "after five minutes out of reach the turn fails, and keeps its text") {
  answers.assign(100, {.error = Errc::network});
  drop();
  pass(299s);
  CHECK(is_waiting());
  pass(2s);

  CHECK(outcome().error->code() == Errc::network);
  CHECK(outcome().text == "01234");
}

TEST_CASE_FIXTURE(MidReply, "a session that is gone, or is another licence's, means a fresh start") {
  answers = {{.status = 404}};
  drop();

  CHECK(connect_times.size() == 3);
  check_fresh_start("the session has expired");
}

TEST_CASE_FIXTURE(MidReply, "text is never joined across a gap, and the old turn is cancelled") {
  answers = {{.last_seq = 9, .is_running = true}};
  drop();
  delta(9, "9");

  CHECK(lines[1]->sent.back() == Json{{"type", "turn.cancel"}, {"request_id", turns[0]["request_id"]}});
  check_fresh_start("events 5 to 8 are missing");
}

TEST_CASE_FIXTURE(MidReply, "a turn that the gateway ended for our absence is started afresh") {
  answers = {{.last_seq = 5}};
  drop();
  complete(5, "disconnect");

  CHECK(lines[1]->types() == Texts{"resume"});
  check_fresh_start("the gateway stopped waiting for us");
}

TEST_CASE_FIXTURE(MidReply, "a turn that neither runs nor has an end is started afresh") {
  answers = {{.last_seq = 4}};
  drop();

  check_fresh_start("the turn stopped without an end");
}

TEST_CASE_FIXTURE(MidReply, "a session whose numbers have gone backwards is not trusted") {
  answers = {{.last_seq = 2, .is_running = true}};
  drop();

  check_fresh_start("the gateway forgot the session");
}

TEST_CASE_FIXTURE(MidReply, "a gateway that keeps losing the reply is asked three times") {
  for (int round = 0; round < 3; ++round) delta(100, "far ahead");

  CHECK(turns.size() == 3);
  CHECK(outcome().error->code() == Errc::stream_broken);
  CHECK(outcome().text.empty());
}

TEST_CASE("a takeover is reported, and neither retried nor fought") {
  GatewayRig rig;
  rig.start();
  rig.ask("Hi");
  rig.drop(4000);
  rig.pass(10min);

  CHECK(std::string(rig.outcome().error->what()).find("took over") != std::string::npos);
  CHECK(rig.connect_times.size() == 1);
}

TEST_CASE_FIXTURE(MidReply, "a takeover by a connection that we gave up on is only a drop") {
  answers = {{.error = Errc::timeout}, {.last_seq = 4, .is_running = true}, {.last_seq = 5}};
  drop();
  pass(1s);
  drop(4000);
  pass(2s);
  complete(5);

  CHECK(outcome().status == Status::completed);
  CHECK(turns.size() == 1);
}

TEST_CASE("an idle session that has expired costs no time, retry or warning") {
  GatewayRig rig;
  rig.start("model: auto, max_context: 8000, retries: 0");
  rig.converse("One", 0);

  SUBCASE("its connection was closed") {
    rig.drop();
    rig.ask("Two");
  }
  SUBCASE("five minutes have passed") {
    rig.pass(5min);
    CHECK(rig.line().is_over);
    rig.ask("Two");
  }
  SUBCASE("that shows only when it is used") {
    rig.ask("Two");
    rig.answers = {{.status = 404}};
    rig.drop();
  }
  rig.delta(0, "Second");
  rig.complete(1);

  CHECK(rig.line().request.url.ends_with("/stream"));
  CHECK(rig.turns.back()["messages"].size() == 3);
  CHECK(rig.outcome().text == "Second");
  CHECK(rig.bot.environment.logged.empty());
}

TEST_CASE("a reply that was not stored is picked up from its first event, with no second generation") {
  GatewayRig rig;
  rig.start();
  rig.converse("One", 0);
  rig.bot.die_at_append(2);
  rig.converse("Two", 2);
  REQUIRE(rig.outcome().status == Status::failed);

  SUBCASE("by the next process") { rig.bot.restart(); }
  SUBCASE("by the same one, which replaces its own connection") { rig.bot.store.fault_for = {}; }
  rig.answers = {{.last_seq = 3}};
  rig.ask("Three");
  CHECK(rig.lines[0]->is_over);
  CHECK(rig.line().sent == std::vector{resume_from(2)});
  rig.delta(2, "Second");
  rig.complete(3);
  rig.delta(4, "Third");
  rig.complete(5);

  CHECK(rig.turns.size() == 3);
  CHECK(rig.bot.transcript() ==
        Texts{"user:One", "assistant:ok", "user:Two", "assistant:Second", "user:Three", "assistant:Third"});
}

TEST_CASE("a turn is not sent until the way to pick it up is durable") {
  struct SlowStore : FaultyStore {
    using FaultyStore::FaultyStore;
    Task<bool> write_state(const std::vector<StateWrite>& writes) override {
      co_await synced.wait();
      co_return co_await FaultyStore::write_state(writes);
    }
    Signal synced;
  };
  GatewayRig rig;
  SlowStore store(*rig.bot.memory);
  rig.start();
  rig.bot.bot->open(store);

  rig.ask("Hi");
  CHECK(rig.line().sent.empty());
  store.synced.set();
  rig.bot.environment.settle();
  CHECK(rig.line().types() == Texts{"turn.start"});
  rig.delta(0, "ok");
  rig.complete(1);
  rig.bot.restart();
}

}  // namespace
}  // namespace confab::testing
