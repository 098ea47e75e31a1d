#include "log/history/fork.hpp"

#include <doctest/doctest.h>

#include "history_fixture.hpp"
#include "log/conversations/listing.hpp"

namespace confab::testing {
namespace {

const Scope copy{"bot", "local", "copy"};

struct Forking : History {
  std::uint64_t fork(std::optional<std::uint64_t> last_turn = {}) {
    return environment.run(fork_conversation(environment, store, chat, copy, last_turn));
  }
  std::optional<Errc> fork_error(std::optional<std::uint64_t> last_turn = {}) {
    return environment.error_of(fork_conversation(environment, store, chat, copy, last_turn));
  }
};

TEST_CASE_FIXTURE(Forking, "a fork has the records and plugin state, but no provider handles") {
  turn("a");
  turn("b");
  set(chat, "plugin/notes/x", "[1]");
  set(chat, "provider/response", R"("resp_1")");

  CHECK(fork() == 2);

  CHECK(stored(copy) == stored(chat));
  auto expected = state(chat);
  expected.erase("provider/response");
  expected["inherited"] = std::to_string(stored(chat).size());
  expected["forked"] = std::to_string(environment.clock().now().time_since_epoch().count());
  CHECK(state(copy) == expected);
}

TEST_CASE_FIXTURE(Forking, "a fork at an earlier turn knows nothing of later ids, cuts and choices") {
  turn("a");
  write({ModelChoice{"smart"}});
  write({TurnStart{"b"}, Message(Role::user, "b"), Cut{"limit", 7}, TurnEnd{}});

  CHECK(fork(1) == 1);

  CHECK(texts(copy) == Texts{"a", "Re: a"});
  CHECK(state(copy).contains("id/a"));
  CHECK_FALSE(state(copy).contains("id/b"));
  CHECK(checkpoint(copy).cuts.empty());
  CHECK(checkpoint(copy).chosen_model.empty());
  CHECK(checkpoint(copy).accepted_through == 4);
}

TEST_CASE_FIXTURE(Forking, "a fork leaves out an open turn, and keeps the undo before it") {
  turn("a");
  write({Retraction{turn("undone")}});
  open_turn("open");

  CHECK(fork_error(3) == Errc::not_found);
  CHECK(fork() == 2);

  CHECK(texts(copy) == Texts{"a", "Re: a"});
  CHECK_FALSE(is_marked_open(copy));
  CHECK_FALSE(state(copy).contains("id/open"));
}

TEST_CASE_FIXTURE(Forking, "a fork needs a source, a closed turn and a free name") {
  CHECK(fork_error() == Errc::not_found);
  open_turn("a");
  CHECK(fork_error() == Errc::not_found);
  write({TurnEnd{}});
  CHECK(fork_error(0) == Errc::not_found);
  CHECK(fork_error(2) == Errc::not_found);
  turn("other", copy);
  CHECK(fork_error() == Errc::already_exists);
  CHECK(texts(copy) == Texts{"other", "Re: other"});
}

TEST_CASE("a fork that is killed at any write does not appear, and can be made again") {
  int crashes = 0;
  for (;; ++crashes) {
    Forking history;
    for (const char letter : {'a', 'b', 'c'}) history.turn(std::string(700'000, letter));
    history.store.writes_left = crashes;
    if (!history.fork_error()) break;
    history.store.writes_left.reset();

    CHECK(history.listed() == Texts{"default"});
    CHECK_FALSE(contains(history.exported(), R"("copy")"));
    history.fork();
    CHECK((history.stored(copy) == history.stored(chat)));
    auto state = history.state(copy);
    CHECK(state.erase("inherited") + state.erase("forked") == 2);
    CHECK(state == history.state(chat));
  }
  CHECK(crashes >= 3);
}

TEST_CASE_FIXTURE(History, "a listing gives each conversation's turns, last time and open turn") {
  turn("a");
  environment.clock().advance(std::chrono::hours(1));
  open_turn("b");
  set({"bot", "local", "only state"}, "plugin/x/y", "1");
  turn("c", {"other bot", "local", "default"});

  std::vector<ConversationInfo> found;
  environment.run(list_conversations(store, {.bot = "bot"}, [&](const auto& info) { found.push_back(info); }));

  REQUIRE(found.size() == 1);
  CHECK(found[0].scope == chat);
  CHECK(found[0].turns == 2);
  CHECK(found[0].updated == environment.clock().now());
  CHECK(found[0].has_open_turn);
}

TEST_CASE_FIXTURE(History, "a listing reaches past one page") {
  for (int number = 0; number < 300; ++number) open_turn("a", {"bot", "local", std::to_string(number)});
  CHECK(listed().size() == 300);
}

}  // namespace
}  // namespace confab::testing
