// What a wrong file is told.

#include <fmt/format.h>

#include <random>

#include "config/sample_registry.hpp"

namespace confab::testing {
namespace {

std::string repeated(const std::string& text, std::size_t times) {
  std::string result;
  for (std::size_t i = 0; i < times; ++i) result += text;
  return result;
}

TEST_CASE_FIXTURE(SampleRegistry, "every fault is reported at once, in the file's order") {
  expect(
      "plugins:\n"
      "  - trim: {cut_to: 2}\n"
      "  - sumarize\n"
      "model: fsat\n"
      "models:\n"
      "  fast:\n"
      "    provider: chta\n"
      "    modle: small\n"
      "\tretries: many\n"
      "    headers: {A: ${A:-a}}\n"
      "    api_key: ${KEY}\n"
      "store: dsik\n"
      "store: memory\n",
      {{"2:20", "`cut_to` cannot be `2`; write a number from 0.05 to 1"},
       {"3:5", "unknown plugin `sumarize`; did you mean `summarize`?"},
       {"4:8", "did you mean `fast`?"},
       {"7:15", "unknown provider `chta`; did you mean `chat`?"},
       {"8:5", "unknown key `modle`; did you mean `model`?"},
       {"9:1", "a tab"},
       {"9", "`retries` cannot be `many`"},
       {"10:18", "unquoted ${VAR}"},
       {"11:14", "KEY is not set"},
       {"12:8", "did you mean `disk`?"},
       {"13:1", "`store` is repeated (first on line 12)"}});
}

TEST_CASE_FIXTURE(SampleRegistry, "a key that is indented too far is told where it belongs") {
  const std::string tools = "tools: [{command: {name: a, run: [date]}}]\n";
  const std::string fix = "the key `tools` is indented too far; it belongs at the top level";

  expect(one_model + "  " + tools, "4:3", fix);
  expect(with_model_keys(tools), "5:5", fix);
  expect(one_model + "store:\n  type: memory\n  " + tools, "6:3", fix);
  expect(one_model + "plugins:\n- trim: {}\n  " + tools, "6:3", fix);
  expect(one_model + "system: Hello\n  " + tools, "5:3", "the key `tools` does not fit");
  expect(one_model + "plugins:\n  - trim\n  " + tools, "6:3", "the key `tools` does not fit");
  expect(one_model + "  store: {type: memory}", "4:3", "at the top level");
  expect(with_model_keys("options:\nprice:\n  input: 1\n  output: 1\n  retries: 1"), "9:7", "directly under `fast`");
}

TEST_CASE_FIXTURE(SampleRegistry, "a key that is not indented enough is told where it belongs") {
  expect(one_model + "api_key: x", "4:1", "belongs under an entry of `models`");
  expect(one_model + "  retries: 1", "4:3", "under a name of your choice in `models`");
  expect(one_model + "path: x", "4:1", "belongs under `store`");
  expect(one_model + "trim: {}", "4:1", "belongs under `plugins`, as `- trim`");
  expect(one_model + "plugins:\n- trim:\n  cut_to: 1", "6:3", "belongs under `trim`");
  expect(one_model + "tools:\n- command:\n  name: a\n  run: [b]",
         {{"6:3", "under `command`"}, {"7:3", "under `command`"}});
  expect(with_model_keys("input: 1"), "5:5", "belongs under `price`");
  expect(one_model + "plugins: [command]", "4:11", "list it under `tools`");
}

TEST_CASE_FIXTURE(SampleRegistry, "a value of the wrong shape is shown the right one") {
  expect(one_model + "plugins:\n  trim: {}", "4:1", "start each item with `- `");
  expect(one_model + "plugins:\n- trim: 40", "5:3", "`false` to turn it off");
  expect(one_model + "plugins:\n- trim:\n  rollback:", "6:3", "a dash of its own");
  expect(one_model + "tools:\n- command: {name: a, run: date}", "5:22", "[first, second]");
  expect(one_model + "tools:\n- command: {name: a, run: [ls, ~]}", "5:32", "put its text in quotes");
  expect(one_model + "system: [be kind]", "4:1", "in quotes");
  expect("models:\n- fast: {}", "1:1", "remove the dashes");
  expect("- a\n- b", "1:1", "`key: value` lines");
}

TEST_CASE_FIXTURE(SampleRegistry, "what is required must be there and not be empty") {
  expect("system: hi", "1:1", "the file lacks the key `models`");
  expect("models:", "1:1", "`models` is empty");
  expect("models:\n  fast:", {{"2:3", "lacks the key `model`"}, {"2:3", "lacks the key `provider`"}});
  expect("models:\n  fast: {provider: chat, model: ''}", "2:26", "`model` is empty");
  expect(one_model + "tools:\n- command: {name: a, run: []}", "5:22", "`run` is empty");
  expect(with_model_keys("price: {input: 1}"), "5:5", "lacks the key `output`");
  expect(one_model + "name: ''", "4:7", "1 to 512 bytes");
}

TEST_CASE_FIXTURE(SampleRegistry, "a scalar that could be misread is refused") {
  for (const std::string number : {"8k", "128,000", "128.000", "1.5", "0", "nan", "99999999999999999999"}) {
    expect(with_model_keys("max_context: " + number), "5:18", "a whole number from 16 to 1000000000");
  }
  expect(with_model_keys("idle_timeout: 30"), "5:19", "with its unit");
  expect(with_model_keys("idle_timeout: 0s"), "5:19", "above zero");
  expect(with_model_keys("vision: maybe"), "5:13", "true or false");
  expect(with_model_keys("options: {a: .inf}"), "5:18", "JSON has no such number");
  expect(with_model_keys("options: {temperature:0.3}"), "5:15", "space after the colon of `temperature`");
  expect(with_model_keys("api_key: $OPENAI_API_KEY"), "5:14", "needs braces");
  for (const std::string url : {"localhost:8080", "ftp://h", "http://", "http://h:99999", "http://a b"}) {
    expect(with_model_keys("url: " + url), "5:10", "starts with http:// or https://");
  }
  for (const std::string text : {"${", "${}", "${1}", "${A-b}", "${A B}"}) {
    expect(one_model + "system: " + text, "4:9", "starts no variable");
  }
}

TEST_CASE_FIXTURE(SampleRegistry, "values that contradict each other are refused") {
  expect(with_model_keys("max_output: 8192"), "5:17", "leaves no room for a request in the assumed window of 8192");
  expect(one_model + "plugins:\n- trim\n- trim: false", "6:3", "listed twice (first on line 5)");
  expect(one_model + "plugins:\n- summarize: {model: slow}", "5:22", "no entry under `models` is named `slow`");
  expect(one_model + "users:\n  a: {ids: [1, b]}\n  b: {ids: ['1']}",
         {{"5:16", "belongs to `b` already"}, {"6:13", "belongs to `a` already"}});
}

TEST_CASE_FIXTURE(SampleRegistry, "an unknown time zone gets the one that was meant") {
  const auto in = [](const std::string& zone) { return one_model + "users:\n  a:\n    timezone: " + zone; };

  expect(in("Europe/Madird"), "6:15", "did you mean `Europe/Madrid`?");
  expect(in("new york"), "6:15", "did you mean `America/New_York`?");
  expect(in("GMT+2"), "6:15", "write an IANA name");
}

TEST_CASE_FIXTURE(SampleRegistry, "a slip in the syntax is named") {
  expect("models:\n\tfast: {provider: chat, model: m}", "2:1", "a tab is used for indentation");
  expect("system: |\n\tHello\n" + one_model, "2:1", "a tab is used for indentation");
  expect("models:\n\xC2\xA0 fast: {provider: chat, model: m}", "2:1", "non-breaking space");
  expect(one_model + "name:\xC2\xA0x", "4:6", "non-breaking space");
  expect(one_model + "tools:\n- command: {name: a, run: [echo, x${A:-a}]}", "5:34", "unquoted ${VAR}");
  expect(one_model + "system: \"Hello\nname: x\n", "4:9", "not closed");
  expect("system: 'Hello\nname: 'x'\n" + one_model, "1:9", "not closed");
  expect(one_model + "system: 'It's me'", "4:9", "after its closing quote");
  expect(one_model + "system: Rules: be kind", "4:9", "holds a colon");
  expect(one_model + "name:x\nsystem: y", "4", "space after the colon of `name`");
  expect(one_model + "system: \"C:\\users\"", "4", "backslash");
  expect(one_model + "system: *bold*", "4", "starts an alias");
  expect(one_model + "system: @you", "4", "put it in quotes");
  expect(one_model + "system: !hello there", "4:9", "YAML tag");
  expect(one_model + "plugins: [trim\nname: x", "4", "closing `]`");
  expect("```yaml\n" + one_model + "```", "1:1", "Markdown fence");
  expect(with_model_keys("options: {about: red, or green, n: 1}"), "5:27", "a comma ends a value");
  expect(one_model + "store: {<<: text}", "4:9", "merges mappings");
}

TEST_CASE_FIXTURE(SampleRegistry, "what is not one YAML document is refused with the reason") {
  expect("", "1:1", "the file is empty");
  expect("# soon\n---\n", "1:1", "the file is empty");
  expect(one_model + "---\nname: x", "4:1", "second YAML document");
  expect(one_model + "system: ñ caf\xE9", "4:14", "not valid UTF-8");
  expect(std::string("\xFF\xFEm\0", 4), "1:1", "UTF-16");
  expect(one_model + std::string("name: a\0b", 9), "4:8", "U+0000");
  CHECK(faults(",").size() == 1);
}

TEST_CASE_FIXTURE(SampleRegistry, "a column counts characters, and a byte-order mark is none") {
  expect("\xEF\xBB\xBF{name: ñandú, nmae: x, models: {a: {provider: chat, model: m}}}", "1:15", "`nmae`");
}

TEST_CASE_FIXTURE(SampleRegistry, "a file past a limit is refused") {
  expect(one_model + "#" + std::string(1 << 20, 'x'), "1:1", "limit of 1 MiB");
  expect("a: " + std::string(100'000, '['), "1", "limit of 64 levels");
  expect(repeated("- ", 100'000), "1", "limit of 64 levels");
  expect("a: &a [*a]", "1:8", "inside its own anchor");

  std::string doubling = "a0: &a0 [x, x]\n";
  std::string deepening = "a0: &a0 x\n";
  for (int i = 1; i < 80; ++i) {
    doubling += fmt::format("a{0}: &a{0} [*a{1}, *a{1}]\n", i, i - 1);
    deepening += fmt::format("a{0}: &a{0} [*a{1}]\n", i, i - 1);
  }
  expect(doubling, "14", "aliases expanded");
  expect(deepening, "65", "limit of 64 levels");
  expect("a: &a " + std::string(500'000, 'x') + "\nb: [" + repeated("*a, ", 40) + "]", "2", "aliases expanded");
}

TEST_CASE_FIXTURE(SampleRegistry, "no fault quotes a secret") {
  environment.variables["SOME"] = "sk-4417";
  for (const std::string lines :
       {"apikey: sk-4417", "api_key: [sk-4417]", "api_key: {sk-4417}", "api_key:sk-4417", "api_key: 'sk-4417",
        "api_key: !sk-4417", "api_key: *sk-4417", "api_key: sk-4417: x", "api_key: sk-4417${", "headers: sk-4417",
        "headers: {A:sk-4417}", "dialect: {api_key:sk-4417}", "url: me:sk-4417@host", "url: http://h/?key=sk-4417 x",
        "retries: ${SOME}", "headers: {A: a,sk-4417}", "api_key: a\napi_key: sk-4417", "api_key: a\n  b: sk-4417"}) {
    INFO(lines);
    const auto found = faults(with_model_keys(lines));
    CHECK(!found.empty());
    for (const std::string& fault : found) CHECK_MESSAGE(fault.find("4417") == std::string::npos, fault);
  }
}

TEST_CASE_FIXTURE(SampleRegistry, "a fault spells out the characters that a terminal would act on or hide") {
  expect(one_model + R"("\e[2Ja\nb": 1)", "4:1", R"(`\x1b[2Ja\nb`)");
  expect(one_model + "name\xE2\x80\x8B: x", "4:1", R"(unknown key `name\u200b`)");
}

TEST_CASE_FIXTURE(SampleRegistry, "a damaged file is either read or refused with a place") {
  const std::string whole = with_model_keys("options: &o {a: [1, '${HOME}']}\nprice: {input: 1, output: 2}") +
                            "system: |\n  Hi\nstore: disk\nusers:\n  a: {ids: [b]}\nplugins:\n  - trim: {cut_to: 1}\n"
                            "  - rollback\ntools:\n  - command: {name: \"a\", run: [b]}\n";
  const std::string pieces = " \t\n:-,[]{}'\"#&*!|>?$%\\~o";
  std::mt19937 random(1);
  std::size_t refused = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string yaml = whole;
    for (auto edits = 1 + (random() % 3); edits > 0; --edits) {
      const std::size_t at = random() % yaml.size();
      const std::size_t removed = random() % 3 == 0 ? random() % 12 : 0;
      yaml.replace(at, removed, random() % 2, pieces[random() % pieces.size()]);
    }
    INFO(yaml);
    refused += faults(yaml).empty() ? 0 : 1;
  }
  CHECK(refused > 1000);
  CHECK(refused < 5000);
}

}  // namespace
}  // namespace confab::testing
