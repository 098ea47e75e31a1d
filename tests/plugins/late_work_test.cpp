#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include <confab/async.hpp>

#include "plugins/helpers.hpp"

namespace confab::testing {
namespace {

/// A plugin whose work begins with a turn or a command, and goes on once `release` is set.
struct LateWork : TestBot {
  LateWork() {
    plugin("late", [this](PluginSetup& setup) {
      setup.after_turn([this](AfterTurn& turn) -> Task<> {
        if (turn.message().text() == "go") co_await work(turn);
      });
      setup.add_command(
          {.name = "late", .help = "Works.", .run = [this](CommandContext& context) -> Task<CommandReply> {
             co_await work(context);
             co_return CommandReply();
           }});
    });
    // Erasing a person would look for their logins there.
    environment.variables.erase("HOME");
    start("store: {type: memory}\nplugins: [late]");
  }

  Task<> work(Context& context) {
    co_await release.wait();
    const Json personal{{"erase_with", context.user().name}};
    const Json one = 1;
    const Request question{.messages = {Message(Role::user, "secret")}};
    for (const StateScope scope : {StateScope::conversation, StateScope::user, StateScope::bot})
      refusals += (co_await attempt(context.state(scope).set("personal", personal))).has_value() ? 1 : 0;
    co_await context.state(StateScope::bot).set("count", one);
    co_await context.call_model("small", question);
  }

  void erase(Erasure erasure) { environment.run(bot->door(this_program).erase(std::move(erasure), {})); }
  Scope everyone() { return {.bot = bot->config().name}; }
  Scope owner() { return {bot->config().name, "local"}; }
  std::vector<Scope> scopes() { return environment.run(store.list(everyone(), std::nullopt, 10)); }

  Signal release;
  int refusals = 0;
};

TEST_CASE_FIXTURE(LateWork, "work that outlives its turn or command writes as long as that has not been erased") {
  send("go");
  send("more");
  release.set();
  environment.settle();

  CHECK(refusals == 0);
  CHECK(scopes().size() == 3);
  CHECK(records().back().as<SideCall>() != nullptr);
}

TEST_CASE_FIXTURE(LateWork, "work that outlives an erased person stores nothing of theirs, and asks no model") {
  SUBCASE("after a turn") { send("go"); }
  SUBCASE("in a command") {
    send("hello");
    environment.start([](BotService& running) -> Task<> {
      CHECK(co_await attempt([](BotService& same) -> Task<> {
        co_await same.door(this_program).run_command({.line = "/late"});
      }(running)));
    }(*bot));
    environment.settle();
  }
  erase({.selection = {owner()}, .authors = {"local"}});

  release.set();
  environment.settle();

  CHECK(refusals == 3);
  CHECK(requests.size() == 1);
  CHECK(scopes() == std::vector{everyone()});
  const std::vector<StateEntry> left = environment.run(store.list_state(everyone(), {}));
  CHECK(left == std::vector<StateEntry>{{"erasures", "2"}, {"plugin/late/count", "1"}});
}

TEST_CASE_FIXTURE(TestBot, "a summary of trimmed turns is refused if one of them has been erased meanwhile") {
  Signal release;
  std::optional<bool> is_stored;
  plugin("late", [&](PluginSetup& setup) {
    setup.after_turn([&](AfterTurn& turn) -> Task<> {
      if (turn.message().text() != "go") co_return;
      Snapshot& snapshot = turn.snapshot();
      const std::vector<Message> all = co_await turn.read_history(last_seq, 100);
      CHECK(snapshot.view().messages.front().seq() > all.back().seq());
      co_await release.wait();
      is_stored = co_await snapshot.offer_summary(turn.message().seq(), all.back().text());
    });
  });
  start("plugins: [late]");
  send("secret");
  for (int turn = 0; turn < 20; ++turn) send(padding(1500));
  send("go");
  environment.settle();
  Erasure first_message{.selection = {{bot->config().name, "local", "default"}}};
  first_message.spans.add(2, 2);
  environment.run(bot->door(this_program).erase(first_message, {}));

  release.set();
  environment.settle();

  CHECK(is_stored == false);
}

}  // namespace
}  // namespace confab::testing
