#include <doctest/doctest.h>

#include <confab/testing/scripted_bot.hpp>
#include <confab/testing/store_contract.hpp>
#include <confab_stores/stores.hpp>

#include "support/printing.hpp"
#include "unit/test_bot.hpp"

namespace confab::testing {
namespace {

using namespace std::chrono_literals;

TEST_CASE_FIXTURE(ScriptedBot, "the script stands in for a built-in provider, whose options are still checked") {
  const std::string models = "models: {gpt: {provider: openai-chat, model: gpt-4o, ";
  CHECK_THROWS_WITH(start(models + "api_kye: k}}"), doctest::Contains("api_key"));
  CHECK_THROWS_WITH(send("hi"), doctest::Contains("call start"));

  environment.variables["KEY"] = "sk-unused";
  start("name: named\n" + models + "api_key: '${KEY}'}}");
  script = {fails(Errc::unavailable), says("hello")};

  CHECK(send("hi").text == "hello");
  CHECK(shown == "hello");
  CHECK(models_asked == Texts{"gpt", "gpt"});
  CHECK(transcript() == Texts{"user:hi", "assistant:hello"});
}

TEST_CASE_FIXTURE(ScriptedBot, "a tool gets scripted arguments once it is approved, after a restart too") {
  plugin("echo", [](PluginSetup& setup) {
    setup.add_tool({.spec = {"echo"},
                    .run = [](ToolContext& context) -> Task<std::string> { co_return context.call().arguments; },
                    .approve = Approval::ask});
  });
  start("plugins: [echo]");
  script = {calls_tool("echo", R"({"a":1})"), says("done")};
  CHECK(send("go").status == Status::awaiting_approval);

  restart();
  CHECK(command("/approve").proceed);

  CHECK(proceed().value_or(Outcome()).text == "done");
  CHECK(last_request().back().ends_with(R"(={"a":1})"));
}

TEST_CASE_FIXTURE(ScriptedBot, "waiting runs what is due by then, and nothing later") {
  Texts ended;
  plugin("slow", [&](PluginSetup& setup) {
    setup.after_turn([&](AfterTurn& turn) -> Task<> {
      co_await turn.environment().clock().sleep(5min);
      ended.push_back(turn.message().text());
    });
  });
  start("plugins: [slow]");
  send("one");

  wait(4min);
  CHECK(ended.empty());
  wait(1min);
  CHECK(ended == Texts{"one"});
}

TEST_CASE("a store that keeps the contract breaks no promise") {
  CHECK(check_store_contract({.yaml = "store: {type: json, path: '${FOLDER}/${UNIQUE}'}", .has_plain_files = true}) ==
        Texts{});
}

class NeverErases : public FaultyStore {
 public:
  explicit NeverErases(std::unique_ptr<Store> real) : FaultyStore(*real), real_(std::move(real)) {}
  Task<> erase(const Scope&) override { co_return; }

 private:
  std::unique_ptr<Store> real_;
};

TEST_CASE("a store that does not erase is told which promises it breaks") {
  const auto add = [](Registry& registry) {
    registry.add_store({.name = "hoarder", .open = [](StoreSetup) -> Task<std::unique_ptr<Store>> {
                          co_return std::make_unique<NeverErases>(make_memory_store());
                        }});
  };

  const Texts broken = check_store_contract({.yaml = "store: hoarder", .add = add, .durable = false});

  REQUIRE_FALSE(broken.empty());
  CHECK(broken.front().starts_with("erasing a scope removes all below it and nothing beside it: expected s.scopes("));
}

TEST_CASE("a wrong description is an error, not a list of broken promises") {
  CHECK_THROWS_WITH((void)check_store_contract({.yaml = "store: jsno"}), doctest::Contains("json"));
}

}  // namespace
}  // namespace confab::testing
