#include <doctest/doctest.h>

#include <confab/testing/scripted_bot.hpp>

#include "config/config.hpp"
#include "contract/scratch_folder.hpp"
#include "every_kind_path.hpp"

namespace confab::testing {
namespace {

const std::string loads = "load: ['" + std::string(every_kind_path) + "']\n";

std::string signer(const std::string& name) { return "plugins: [signer: {as: " + name + "}]\n"; }

TEST_CASE("bots in one process load the same library, each with its own options") {
  ScriptedBot ana;
  ScriptedBot ben;
  ana.start(loads + signer("Ana"));
  ben.start(loads + signer("Ben"));

  CHECK(ana.send("who?").text == "Ana");
  CHECK(ben.send("who?").text == "Ben");
}

TEST_CASE("a file can be read again, and has only the types that it loads itself") {
  ScriptedBot bot;
  bot.start(loads + signer("Ana"));
  bot.start(loads + signer("Ben"));

  CHECK(bot.send("who?").text == "Ben");
  CHECK(bot.environment.logged.empty());
  CHECK_THROWS_WITH(bot.start(signer("Ana")), doctest::Contains("unknown plugin `signer`"));
}

TEST_CASE("loaded types serve every use of a file, and live exactly as long as what was read") {
  const std::string yaml = loads + "models: {polly: {provider: parrot, model: grey}}\nstore: vault\n";
  for (const ConfigUse use :
       {ConfigUse::run, ConfigUse::history, ConfigUse::models, ConfigUse::gateway, ConfigUse::tokens}) {
    FakeEnvironment environment;
    const auto captured = std::make_shared<int>();
    Registry registry;
    registry.add_store({.name = "vault", .locate = [captured](const StoreSetup&) { return "cellar"; }});
    const auto holders = captured.use_count();

    std::optional<Config> config = parse_config(yaml, "bot.yaml", registry, environment, use);

    CHECK(captured.use_count() == holders + 1);
    CHECK((use == ConfigUse::history ? config->store->name == "vault" : config->models[0].provider->name == "parrot"));
    config.reset();
    CHECK(captured.use_count() == holders);
  }
}

TEST_CASE("a library that is rebuilt while it is loaded keeps running, with a warning") {
  namespace fs = std::filesystem;
  const ScratchFolder folder;
  const fs::path library = folder.path() / "plugin.so";
  const std::string yaml = "load: ['" + library.string() + "']\n" + signer("Ana");
  fs::copy_file(every_kind_path, library);
  ScriptedBot bot;
  bot.start(yaml);
  fs::last_write_time(library, fs::last_write_time(library) + std::chrono::minutes(1));

  bot.start(yaml);

  CHECK(bot.send("who?").text == "Ana");
  REQUIRE(bot.environment.logged.size() == 1);
  CHECK(bot.environment.logged[0].ends_with("plugin.so has changed since it was loaded; restart to run its new code"));
}

}  // namespace
}  // namespace confab::testing
