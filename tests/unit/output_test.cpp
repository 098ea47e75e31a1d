#include <doctest/doctest.h>

#include <nlohmann/json.hpp>

#include "models/providers/output_schema.hpp"
#include "unit/test_bot.hpp"

namespace confab::testing {
namespace {

Prompt prompt_for_number() {
  return {.parts = {Text{"count"}}, .settings = TurnSettings{.output = OutputFormat{R"({"type": "integer"})"}}};
}

TEST_CASE_FIXTURE(TestBot, "a provider that takes no format is told in words, and only what fits is shown") {
  start("output: {schema: {type: boolean}}");
  script = {says("true"), says("7"), says("7"), says("true")};

  CHECK(send(prompt_for_number()).text == "7");
  CHECK(shown == "7");
  CHECK(requests.back().system.ends_with(R"({"type":"integer"})"));
  CHECK_FALSE(requests.back().output);
  CHECK(send("and?").text == "true");
  CHECK(transcript().size() == 4);
}

TEST_CASE_FIXTURE(TestBot, "no plugin can make a turn complete with what does not fit") {
  std::size_t calls_made = 3;
  plugin("meddler", [&](PluginSetup& setup) {
    SUBCASE("by editing the reply") {
      setup.after_receive([](AfterReceive& turn) -> Task<> {
        if (turn.error() == nullptr) turn.edit_reply().parts = {Text{"seven"}};
        co_return;
      });
    }
    SUBCASE("by answering") {
      calls_made = 0;
      setup.before_send([](BeforeSend& turn) -> Task<> { co_return turn.answer("seven"); });
    }
    SUBCASE("by dropping the format") {
      script.clear();
      setup.before_send([](BeforeSend& turn) -> Task<> { co_return turn.edit_view().output.reset(); });
    }
  });
  script = {says("7"), says("7"), says("7")};
  start("plugins: [meddler]");

  const Outcome outcome = send(prompt_for_number());

  REQUIRE(outcome.error);
  CHECK(outcome.error->code() == Errc::invalid_output);
  CHECK(requests.size() == calls_made);
  CHECK(shown.empty());
}

TEST_CASE_FIXTURE(TestBot, "a required call is of the next reply alone, and the format holds for the last") {
  tool("pay");
  start("plugins: [pay]");
  Prompt prompt = prompt_for_number();
  prompt.settings->required_call = RequiredCall{"pay"};
  script = {says("7"), calls({{"c", "pay"}}), says("7")};

  CHECK(send(prompt).text == "7");
  CHECK(tool_runs.size() == 1);
  CHECK(requests.size() == 3);

  prompt.settings->required_call = RequiredCall{"steal"};
  CHECK(send(prompt).error->code() == Errc::invalid_input);
  prompt.settings = TurnSettings{.output = OutputFormat{"{"}};
  CHECK(send(prompt).error->code() == Errc::invalid_input);
  CHECK(requests.size() == 3);
}

TEST_CASE_FIXTURE(TestBot, "a side call with an output is asked again, and gives the JSON alone") {
  plugin("asker", [](PluginSetup& setup) {
    setup.before_send([](BeforeSend& turn) -> Task<> {
      const Request request{.messages = {Message(Role::user, "?")}, .output = OutputFormat{}};
      const Reply reply = co_await turn.call_model("small", request);
      turn.answer(reply.text());
    });
  });
  start("plugins: [asker]");
  script = {says("[]"), says("It is {} now.")};

  CHECK(send("go").text == "{}");
  CHECK(last_end().calls.size() == 2);
}

TEST_CASE("a schema is closed only if that leaves the replies that it is meant for") {
  const auto close = [](const std::string& member) {
    return closed_schema(parse_json(R"({"type": "object", "required": ["a"], "properties": {"a": )" + member + "}}"),
                         {});
  };
  for (const char* open : {"{}", "true", R"({"type": "object"})", R"({"type": "array"})", R"({"$ref": "#/properties"})",
                           R"({"type": "object", "additionalProperties": {"type": "string"}})",
                           R"({"type": "array", "prefixItems": [{"type": "string"}]})"}) {
    CAPTURE(open);
    CHECK_FALSE(close(open));
  }
  const auto choice = close(R"({"oneOf": [{"const": 1}, {"type": "string", "minLength": 2}]})");
  REQUIRE(choice);
  CHECK(dump_json(choice->schema["properties"]["a"]) == R"({"anyOf":[{"const":1},{"type":"string"}]})");
  CHECK(choice->is_partial);

  const auto tree = closed_schema(parse_json(R"({"$ref": "#/$defs/N", "$defs": {"N": {"type": "object", "properties":
                                                 {"kids": {"type": "array", "items": {"$ref": "#/$defs/N"}}}}}})"),
                                  {});
  REQUIRE(tree);
  CHECK(tree->schema["properties"] == tree->schema["$defs"]["N"]["properties"]);
  CHECK(tree->has_optional);
}

}  // namespace
}  // namespace confab::testing
