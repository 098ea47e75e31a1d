#include <doctest/doctest.h>
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "common/state_batcher.hpp"
#include "plugins/helpers.hpp"

namespace confab::testing {
namespace {

using std::chrono::hours;

/// The clock starts at 2026-03-01 00:00 UTC. A short message reserves its 1,000 tokens of output, and about 40.
struct BudgetBot : TestBot {
  static std::string yaml(const std::string& limits, const std::string& others = "") {
    return fmt::format(R"(plugins:
  - budget: {{timezone: UTC, limits: [{}]}}
  {}
users: {{ana: {{timezone: Asia/Tokyo}}}}
models:
  paid: {{provider: scripted, model: p, max_context: 9000, max_output: 1000, retries: 1,
         price: {{input: 10, cached_input: 1, output: 100}}}}
  free: {{provider: scripted, model: f, max_context: 9000, max_output: 1000, price: {{input: 0, output: 0}}}}
)",
                       limits, others);
  }

  static Script costs(std::int64_t tokens) { return says("ok", {.input_tokens = tokens - 1, .output_tokens = 1}); }
  Outcome spend(std::int64_t tokens, const std::string& user = "local") {
    script = {costs(tokens)};
    return send_as(*this, user, "hi");
  }
  /// Of the first limit.
  std::int64_t spent() { return std::stoll(command("/budget").text); }
  static std::string refusal(const Outcome& outcome) {
    return outcome.error && outcome.error->code() == Errc::refused ? outcome.error->what() : "not refused";
  }

  Signal release;
};

TEST_CASE_FIXTURE(BudgetBot, "a call is charged its usage, and one that could pass the limit is refused unsent") {
  start(yaml("{tokens: 2000, per: day}"));
  spend(400, "ana");
  spend(600, "bo");
  restart();

  CHECK(refusal(spend(1)) ==
        "budget: the limit of 2000 tokens a day for the bot is reached, with 1000 tokens spent or reserved and up to "
        "1039 tokens needed to ask paid. It resets at the start of 2026-03-02 (UTC)");
  CHECK(requests.size() == 2);
  CHECK(transcript().empty());
  CHECK(spent() == 1000);
}

TEST_CASE_FIXTURE(BudgetBot, "money follows the prices, cached input too, and a free model outlasts it") {
  start(yaml("{money: 0.15, per: month}"));
  script = {says("ok", {.input_tokens = 1000, .cached_input_tokens = 900, .output_tokens = 2000})};
  send("hi");

  CHECK(command("/budget").text ==
        "0.2019 spent of 0.15 a month for the bot; it resets at the start of 2026-04-01 (UTC).");
  CHECK(holds(refusal(spend(1)), "0.15 a month"));
  command("/model free");
  CHECK(spend(1).status == Status::completed);
}

TEST_CASE_FIXTURE(BudgetBot, "a try of unknown usage keeps its reservation, and one that was declined costs nothing") {
  start(yaml("{tokens: 9000, per: day}"));
  std::int64_t expected = 1039;
  SUBCASE("no usage reported") { script = {says("ok")}; }
  SUBCASE("broken off") { script = {fails(Errc::stream_broken, "Hel")}; }
  SUBCASE("timed out, then answered") {
    script = {fails(Errc::timeout), costs(50)};
    expected += 50;
  }
  SUBCASE("declined, then answered") {
    script = {fails(Errc::rate_limited), costs(50)};
    expected = 50;
  }
  SUBCASE("only the output reported") {
    script = {says("ok", {.output_tokens = 5})};
    expected = 39 + 5;
  }
  send("hi");
  CHECK(spent() == expected);
}

TEST_CASE_FIXTURE(BudgetBot, "of 64 calls at one moment, just those that fit are sent") {
  start(yaml("{tokens: 10500, per: day}"));
  script.assign(64, after(release, costs(100)));
  for (int count = 0; count < 64; ++count) send_later("hi", {}, std::to_string(count));
  CHECK(requests.size() == 10);

  release.set();
  environment.settle();
  CHECK(spent() == 1000);
}

TEST_CASE_FIXTURE(BudgetBot, "each user has a limit and a midnight of their own") {
  start(yaml("{tokens: 1500, per: day, for: user}"));
  spend(1000, "ana");
  CHECK(spend(1000, "bo").status == Status::completed);
  environment.clock().advance(hours(15) - Duration(1));
  const std::string refused = refusal(spend(1, "ana"));
  CHECK((holds(refused, "a day for ana") && holds(refused, "2026-03-02 (Asia/Tokyo)")));

  environment.clock().advance(Duration(1));
  CHECK(spend(1, "ana").status == Status::completed);
  CHECK(holds(refusal(spend(1, "bo")), "2026-03-02 (UTC)"));
}

TEST_CASE_FIXTURE(BudgetBot, "all limits hold at once, and a refusal by one charges no other") {
  start(yaml("{tokens: 9000, per: month, for: user}, {tokens: 2000, per: day}, {tokens: 3000, per: month}"));
  spend(1200);
  CHECK(holds(refusal(spend(1)), "a day for the bot"));
  environment.clock().advance(hours(24));
  spend(1200);
  CHECK(holds(refusal(spend(1)), "a month for the bot"));
  CHECK(spent() == 2400);

  environment.clock().advance(hours(24 * 30));
  CHECK(spend(1).status == Status::completed);
}

TEST_CASE_FIXTURE(BudgetBot, "a call that ends after midnight is settled in the day that it was reserved in") {
  start(yaml("{tokens: 9000, per: day}"));
  environment.clock().advance(hours(24) - Duration(1));
  script = {after(release, costs(300))};
  send_later("hi", {}, "late");
  environment.clock().advance(Duration(1));
  spend(50);
  release.set();
  environment.settle();

  CHECK(spent() == 50);
  environment.clock().advance(-hours(1));
  CHECK(spent() == 300);
}

TEST_CASE_FIXTURE(BudgetBot, "the ledger does not grow with the days") {
  start(yaml("{tokens: 9000, per: day}"));
  const auto state_after = [this](int days) {
    for (int day = 0; day < days; ++day) {
      environment.clock().advance(hours(24 * 31));
      spend(100);
    }
    std::size_t bytes = 0;
    for (const StateEntry& entry : environment.run(store.list_state({.bot = "bot"}, {.prefix = "plugin/"})))
      bytes += entry.value.size();
    return bytes;
  };
  const std::size_t early = state_after(3);
  CHECK(early > 0);
  CHECK(state_after(30) == early);
}

TEST_CASE_FIXTURE(BudgetBot, "summaries and classifiers are charged and refused like any call") {
  start(yaml("{tokens: 2000, per: day}", R"(- summarize: {keep_turns: 0}
  - route: {classifier: {model: paid, labels: {a: A., b: B.}}, rules: [{verdict: a, model: free}]})"));
  script = {says("b", {.input_tokens = 7}), costs(100), costs(1000)};
  send("hi");
  command("/compact");
  CHECK(spent() == 1107);

  CHECK(holds(refusal(spend(1)), "is reached"));
  CHECK(requests.size() == 3);
}

TEST_CASE_FIXTURE(BudgetBot, "a call that no period could hold is told the way out") {
  start(yaml("{tokens: 500, per: day}"));
  CHECK(holds(refusal(spend(1)), "lower max_output"));
}

TEST_CASE_FIXTURE(BudgetBot, "a faulty limit stops start-up, with its place") {
  CHECK(holds(fault_in(*this, "plugins: [{budget: {limits: [{money: 1, per: day}]}}]"),
              "bot.yaml:1:38: money cannot be counted, since the model `small` has no price"));
  CHECK(holds(fault_in(*this, yaml("{per: day}")), "either `tokens` or `money`"));
  CHECK(holds(fault_in(*this, yaml("{tokens: 1, money: 1, per: day}")), "either `tokens` or `money`"));
  CHECK(holds(fault_in(*this, "plugins: [{budget: {timezone: Mars, limits: [{tokens: 1, per: day}]}}]"), "`Mars`"));
  CHECK(holds(fault_in(*this, "plugins: [budget]"), "limits"));
}

TEST_CASE("updates that arrive during a write share the next one") {
  struct SlowStore : FaultyStore {
    using FaultyStore::FaultyStore;
    Task<bool> write_state(const std::vector<StateWrite>& writes) override {
      ++tries;
      co_await release.wait();
      co_return co_await FaultyStore::write_state(writes);
    }
    int tries = 0;
    Signal release;
  };
  TestBot test;
  SlowStore store(*test.memory);
  const State state(store, {.bot = "bot"}, "");
  spending::StateBatcher batcher("count");
  for (int count = 0; count < 64; ++count) {
    test.environment.start(
        batcher.update(state, "", [](Json& value) { value = value.is_null() ? 1 : value.get<int>() + 1; }));
  }
  test.environment.settle();
  store.release.set();
  test.environment.settle();

  CHECK(test.environment.run(state.get("count")).get<int>() == 64);
  CHECK(store.tries == 2);
}

}  // namespace
}  // namespace confab::testing
