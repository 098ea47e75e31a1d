#include <doctest/doctest.h>
#include <fmt/format.h>

#include "history_fixture.hpp"
#include "log/conversations/backfill.hpp"
#include "log/conversations/index_keys.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/listing.hpp"
#include "log/conversations/recent_marks.hpp"
#include "log/conversations/retractions.hpp"
#include "log/explain/figures.hpp"
#include "log/history/erasure.hpp"
#include "log/transcript/keys.hpp"

namespace confab::testing {
namespace {

double charted_cost(History& history) {
  const auto same = [](const std::string& id) { return id; };
  Figures total;
  for (const auto& [key, each] :
       history.environment.run(read_figures(history.environment, history.store, "bot", Time(), same)))
    total.add(each);
  return total.spending.cost.value_or(0);
}

/// The fixture writes as release 0.1 did, without an index.
struct Unindexed : History {
  Unindexed() {
    const TurnEnd end{.model = "m", .calls = {{.model = "m", .cost = 0.25}}};
    for (int number = 0; number < 300; ++number) {
      write({TurnStart{}, Message(Role::user, "Hi"), end}, {"bot", number % 3 == 0 ? "zoe" : "ben", id(number)});
      environment.clock().advance(Duration(1));
    }
    write({TurnStart{}, Message(Role::user, "Pay"), Parked{{{"c1", Approval::admin}}}}, {"bot", "zoe", "paying"});
    environment.run(store.write_state({keys::mark_closed({"bot", "zoe", "paying"})}));
  }

  /// In another order than that of time.
  static std::string id(int number) { return fmt::format("c{}", number * 7 % 300); }

  Texts paged(const std::string& owner = {}) {
    Texts ids;
    for (std::optional<ListCursor> cursor = ListCursor(); cursor;) {
      const ConversationPage page = environment.run(read_page(store, {"bot", owner}, *cursor, 100));
      for (const ConversationInfo& info : page.conversations) ids.push_back(info.scope.conversation);
      cursor = page.next;
    }
    return ids;
  }
  void check_lists() {
    Texts all{"paying"};
    Texts hers{"paying"};
    for (int number = 299; number >= 0; --number) {
      all.push_back(id(number));
      if (number % 3 == 0) hers.push_back(id(number));
    }
    CHECK(paged() == all);
    CHECK(paged("zoe") == hers);
    const ConversationPage parked = environment.run(read_parked_page(store, "bot", {}, 5));
    REQUIRE(parked.conversations.size() == 1);
    CHECK(parked.conversations[0].scope == Scope{"bot", "zoe", "paying"});
  }
  double cost() { return charted_cost(*this); }
  Task<> backfill() { return backfill_index(environment, store, "bot", Backfill::done); }
};

TEST_CASE_FIXTURE(Unindexed, "lists and figures are right before a backfill, after each crash of it, and at its end") {
  store.writes_left = 0;
  check_lists();
  CHECK(cost() == 75);

  int crashes = 0;
  for (store.writes_left = 1; environment.error_of(backfill()); store.writes_left = 1) {
    check_lists();
    REQUIRE(++crashes < 10);
  }
  store.writes_left.reset();

  CHECK(crashes >= 2);
  check_lists();
  CHECK(cost() == 75);
  CHECK(cost() == 75);
}

TEST_CASE_FIXTURE(History, "a quick turn writes one key of the index, which is settled once the turn has rested") {
  OwnMark mark;
  Seq seq = 0;
  const auto commit = [&](Record::Body body, const StateWrite& state) {
    const Record record{++seq, 1, environment.clock().now(), std::move(body)};
    Append append{chat, seq - 1, {encode_record(record)}, {state}};
    add_index_writes(append, {&record, 1}, record.time, mark);
    environment.run(store.append(append));
    return append.state.size() - 1;
  };
  const auto marks_after = [&](Duration rest) {
    environment.clock().advance(rest);
    environment.run(settle_rested_marks(environment, store, "bot"));
    return environment.run(store.list_state({.bot = "bot"}, {.prefix = index_keys::recent_prefix})).size();
  };
  const TurnEnd end{.model = "m", .calls = {{.model = "m", .cost = 1}}};
  environment.run(store.write_state({mark_backfilled("bot")}));

  CHECK(commit(TurnStart{}, keys::mark_open(chat)) == 1);
  CHECK(charted_cost(*this) == 0);
  CHECK(commit(end, keys::mark_closed(chat)) == 0);

  CHECK(marks_after(std::chrono::minutes(9)) == 1);
  CHECK(marks_after(std::chrono::minutes(2)) == 0);
  CHECK(environment.run(read_page(store, {.bot = "bot"}, {}, 5)).conversations.size() == 1);
  CHECK(charted_cost(*this) == 1);
}

TEST_CASE("an erasure that is killed at any write and run again leaves no name in the index, and the sums right") {
  for (const Scope& scope : {Scope{"bot", "zoe", "secret"}, Scope{"bot", "zoe"}}) {
    int crashes = 0;
    for (bool is_killed = true; is_killed; ++crashes) {
      History history;
      const auto cost = [&history] { return charted_cost(history); };
      const auto erase = [&] {
        return history.environment.error_of(
            erase_history(history.environment, history.store, {.selection = {scope}}, [](const auto&) {}));
      };
      const Scope secret{"bot", "zoe", "secret"};
      for (const Scope& each : {secret, chat})
        history.write({TurnStart{}, TurnEnd{.model = "m", .calls = {{.model = "m", .cost = 1}}}}, each);
      history.environment.run(write_labels(history.environment, history.store, secret, {.is_pinned = true}));
      REQUIRE(cost() == 2);

      history.store.writes_left = crashes;
      is_killed = erase().has_value();
      history.store.writes_left.reset();
      if (!scope.conversation.empty()) CHECK(cost() == 2);
      CHECK_FALSE(erase());

      CHECK(cost() == (scope.conversation.empty() ? 1 : 2));
      for (const StateEntry& entry : history.environment.run(history.store.list_state({.bot = "bot"}, {})))
        CHECK_FALSE(contains(entry.key, scope.conversation.empty() ? "zoe" : "secret"));
    }
    CHECK(crashes > 4);
  }
}

TEST_CASE_FIXTURE(History, "the backfill marks the retractions, from which the standing turns follow") {
  turn("a");
  write({Retraction{turn("b")}});
  turn("c");
  turn("d");
  environment.run(backfill_index(environment, store, "bot", Backfill::done));

  CHECK(environment.run(read_standing_runs(store, chat, last_seq)) == TurnRuns{{1, 1}, {3, 4}});
  CHECK(environment.run(end_of_retractions(store, chat, 4)) == 9);
}

}  // namespace
}  // namespace confab::testing
