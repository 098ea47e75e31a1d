#include <doctest/doctest.h>
#include <fmt/format.h>

#include <random>

#include "gateway_server/test_gateway.hpp"

namespace confab::testing {
namespace {

using namespace std::chrono_literals;
using gateway::Licence;

/// A turn of which the client heard `a`, and missed `b` and `c`. Returns the session's id.
std::string drop_in_mid_reply(TestGateway& test) {
  Client& client = test.connect();
  client.ask("r1");
  test.call().say("a");
  client.drop();
  test.call().say("b");
  test.call().say("c");
  REQUIRE(client.heard() == "0:a");
  return client.session_id;
}

TEST_CASE("the greeting names a new session, and on a reconnect its newest event and running turn") {
  TestGateway test;
  const Client& fresh = test.connect();
  CHECK(fresh.greeting.dump() ==
        fmt::format(R"({{"type":"session.ready","session_id":"{}","last_seq":null,"active_request_id":null}})",
                    fresh.session_id));
  CHECK(fresh.session_id.size() == 36);

  const std::string id = drop_in_mid_reply(test);
  CHECK(id != fresh.session_id);
  const Json running = test.connect(id).greeting;
  CHECK(running == Json{{"type", "session.ready"}, {"session_id", id}, {"last_seq", 2}, {"active_request_id", "r1"}});
  test.call().finish();
  const Json ended = test.connect(id).greeting;
  CHECK(ended["last_seq"] == 3);
  CHECK(ended["active_request_id"].is_null());
}

TEST_CASE("events are numbered from 0 across turns, and a pong has no number") {
  TestGateway test;
  Client& client = test.connect();
  for (const char* request : {"r1", "r2"}) {
    client.ask(request);
    test.call().say("a");
    client.ping();
    test.call().finish();
  }
  CHECK(client.heard() == "0:a pong 1:turn.complete/end 2:a pong 3:turn.complete/end");
}

TEST_CASE("a resume brings the missed events in order and then the live ones, before or after the greeting") {
  TestGateway test;
  const std::string id = drop_in_mid_reply(test);
  Client* client = nullptr;
  SUBCASE("before") { client = &test.connect(id, {{"type", "resume"}, {"from_seq", 1}}); }
  SUBCASE("after") {
    client = &test.connect(id);
    client->resume(1);
  }
  test.call().say("d");
  test.call().finish();
  CHECK(client->heard() == "1:b 2:c 3:d 4:turn.complete/end");
  CHECK(test.calls.size() == 1);
}

TEST_CASE("no event is sent before the client's first frame, and a resume from 0 brings all") {
  TestGateway test;
  Client& client = test.connect(drop_in_mid_reply(test));
  test.call().say("d");
  CHECK(client.heard() == "");
  client.resume(0);
  CHECK(client.heard() == "0:a 1:b 2:c 3:d");
}

TEST_CASE("after any other first frame nothing is replayed, even by a later resume") {
  for (const auto& [first, answer] :
       std::vector<std::pair<std::string, std::string>>{{R"({"type":"ping"})", "pong"},
                                                        {R"({"type":"novelty"})", ""},
                                                        {R"({"type":"turn.cancel","request_id":"old"})", ""},
                                                        {R"({"type":"resume","from_seq":4})", "error/invalid_input"},
                                                        {"{", "error/invalid_input"}}) {
    TestGateway test;
    Client& client = test.connect(drop_in_mid_reply(test));
    client.write_text(first);
    CHECK(client.heard() == answer);
    client.resume(0);
    test.call().say("d");
    CHECK(client.heard() == "error/invalid_input 3:d");
  }
}

TEST_CASE("a client that pings keeps its connection through a long turn, and a silent one counts as gone") {
  TestGateway test;
  Client& client = test.connect();
  test.wait(1h);
  client.ask("r1");
  for (int round = 0; round < 60; ++round) {
    test.wait(20s);
    client.ping();
    REQUIRE(client.heard() == "pong");
  }
  test.wait(60s);
  CHECK_FALSE(client.is_served);
  test.wait(5min - 1ms);
  CHECK(test.call().is_running());
  test.wait(1ms);
  CHECK_FALSE(test.call().is_running());
}

TEST_CASE("a turn outlives its client by five minutes, ends with disconnect, and is kept for five more") {
  TestGateway test;
  const std::string id = drop_in_mid_reply(test);
  test.wait(5min - 1ms);
  test.call().say("d");
  test.wait(1ms);
  CHECK_FALSE(test.call().is_running());

  test.wait(5min - 1ms);
  Client& client = test.connect(id);
  client.resume(3);
  CHECK(client.heard() == "3:d 4:turn.complete/disconnect");
}

TEST_CASE("each reconnect gives the turn another five minutes") {
  TestGateway test;
  const std::string id = drop_in_mid_reply(test);
  for (int round = 0; round < 3; ++round) {
    test.wait(4min);
    test.connect(id).drop();
  }
  CHECK(test.call().is_running());
}

TEST_CASE("a session is erased after five minutes with neither a connection nor a turn") {
  TestGateway test;
  const std::string id = drop_in_mid_reply(test);
  const std::string connected = test.connect().session_id;
  test.wait(4min);
  test.call().finish();
  test.wait(5min - 1ms);
  CHECK_FALSE(test.refusal(id).has_value());
  test.wait(1ms);
  CHECK(test.refusal(id) == Errc::not_found);
  CHECK_FALSE(test.refusal(connected).has_value());
}

TEST_CASE("both five-minute rules can be set") {
  TestGateway test({}, {.rules = {.abandon_after = 2s, .expire_after = 7s}});
  const std::string id = drop_in_mid_reply(test);
  test.wait(2s);
  CHECK_FALSE(test.call().is_running());
  test.wait(7s - 1ms);
  CHECK_FALSE(test.refusal(id).has_value());
  test.wait(1ms);
  CHECK(test.refusal(id) == Errc::not_found);
}

TEST_CASE("a second connection closes the first with 4000, and the turn goes on") {
  TestGateway test;
  Client& first = test.connect();
  first.ask("r1");
  test.call().say("a");
  Client& second = test.connect(first.session_id);
  second.resume(1);
  test.call().say("b");

  CHECK(first.closed_with == 4000);
  CHECK(first.heard() == "0:a");
  CHECK(second.heard() == "1:b");
  test.call().finish();
  test.wait(1h);
  CHECK_FALSE(test.refusal(first.session_id).has_value());
}

TEST_CASE("a replaced connection that is stuck in a write can no longer act on the session") {
  TestGateway test;
  Client& first = test.connect();
  first.ask("r1");
  first.set_reading(false);
  test.call().say("a");
  test.connect(first.session_id);
  first.write({{"type", "turn.cancel"}, {"request_id", "r1"}});
  CHECK(test.call().is_running());
  first.set_reading(true);
  CHECK(first.closed_with == 4000);
}

TEST_CASE("another licence cannot find a session") {
  TestGateway test;
  const Client& client = test.connect();
  CHECK(test.refusal(client.session_id, Licence{1}) == Errc::not_found);
  CHECK(client.is_served);
}

TEST_CASE("at its limit a licence loses its longest unused session, or is refused if all are in use") {
  TestGateway test({}, {.max_sessions = 3});
  const std::string running = drop_in_mid_reply(test);
  Client& older = test.connect();
  Client& newer = test.connect();
  CHECK(test.refusal() == Errc::rate_limited);
  CHECK_FALSE(test.refusal({}, Licence{1}).has_value());

  older.drop();
  test.wait(1s);
  newer.drop();
  test.connect();
  CHECK(test.refusal(older.session_id) == Errc::not_found);
  CHECK_FALSE(test.refusal(newer.session_id).has_value());
  CHECK_FALSE(test.refusal(running).has_value());
}

TEST_CASE("the log keeps its latest turn whole, and of earlier ones only what fits") {
  constexpr std::size_t retained = 4000;
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  sessions::EventLog log(retained);
  for (int turn = 0; turn < 200; ++turn) {
    const sessions::EventNumber first = log.end();
    log.begin_turn();
    for (auto events = 1 + random() % 60; events > 0; --events) {
      log.append(std::to_string(log.end()) + std::string(random() % 200, ' '));
      REQUIRE(log.begin() <= first);
      REQUIRE(log.bytes() <= std::max(retained, log.turn_bytes()));
    }
    for (auto number = log.begin(); number < log.end(); ++number) REQUIRE(std::stoull(log.at(number)) == number);
  }
}

TEST_CASE("a resume from before what is retained shows a gap, and the whole of the latest turn") {
  TestGateway test({}, {.rules = {.retained_bytes = 1}});
  Client& client = test.connect();
  for (const char* request : {"r1", "r2"}) {
    client.ask(request);
    test.call().say("a");
    test.call().say("b");
    test.call().finish();
  }
  CHECK(test.connect(client.session_id, {{"type", "resume"}, {"from_seq", 0}}).heard() ==
        "3:a 4:b 5:turn.complete/end");
}

TEST_CASE("a turn whose events pass the limit fails, and its model is stopped") {
  TestGateway test;
  Client& client = test.connect();
  client.ask("r1");
  client.drop();
  const std::string piece(limits::mib, 'x');
  int pieces = 0;
  for (; pieces < 100 && test.call().is_running(); ++pieces) test.call().say(piece);
  CHECK(pieces == 64);
  CHECK(test.connect(client.session_id, {{"type", "resume"}, {"from_seq", 64}}).heard() == "64:error/too_large");
}

TEST_CASE("a client that does not read has little queued for it, holds up nobody, and later gets everything") {
  TestGateway test;
  Client& slow = test.connect();
  slow.ask("r1");
  slow.set_reading(false);
  for (int piece = 0; piece < 1000; ++piece) test.call().say(std::string(1000, 'x'));
  test.call().finish();
  CHECK(slow.queued_bytes < 70 * limits::kib);

  Client& other = test.connect();
  other.ask("r1");
  test.call().say("a");
  CHECK(other.heard() == "0:a");
  slow.set_reading(true);
  CHECK(slow.take().size() == 1001);
}

TEST_CASE("a client that sends without reading is no longer read, and is dropped after a minute") {
  TestGateway test;
  Client& client = test.connect();
  client.set_reading(false);
  client.unread.assign(10'000, R"({"type":"ping"})");
  client.ping();
  CHECK(client.queued_bytes < 70 * limits::kib);
  CHECK(client.unread.size() > 5000);
  test.wait(60s);
  CHECK_FALSE(client.is_served);
  CHECK_FALSE(test.refusal(client.session_id).has_value());
}

TEST_CASE("closing fails the running turns, tells their clients, and does not wait for one that is stuck") {
  TestGateway test;
  Client& stuck = test.connect();
  stuck.set_reading(false);
  stuck.ping();
  Client& client = test.connect();
  client.ask("r1");
  const Time start = test.environment.clock().now();
  test.close();
  CHECK(test.environment.clock().now() - start == 2s);
  CHECK(client.heard() == "0:error/unavailable");
  CHECK(client.closed_with == WebSocket::going_away);
  CHECK_FALSE(test.call().is_running());
  CHECK(test.refusal() == Errc::unavailable);
}

}  // namespace
}  // namespace confab::testing
