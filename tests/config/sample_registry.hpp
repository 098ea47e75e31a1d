#pragma once

#include <doctest/doctest.h>

#include <confab/registry.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "config/config.hpp"
#include "support/fake_environment.hpp"

namespace confab::testing {

/// Three lines that make a whole bot.
inline const std::string one_model = "models:\n  fast:\n    {provider: chat, model: small, max_context: 4000}\n";

/// Reads texts as `/bots/helper.yaml`, with a registry that uses every type of option.
class SampleRegistry {
 public:
  SampleRegistry() {
    environment.variables["HOME"] = "/home/ana";
    registry.add_provider(
        {.name = "chat",
         .options = {Option::url("url", "", {"http", "https"}), Option::secret("api_key", ""),
                     Option::map_of(Option::secret("headers", "")), Option::path("ca_file", ""),
                     Option::duration("idle_timeout", "").defaults_to("120s"), Option::json("options", ""),
                     Option::object("dialect", "", {Option::boolean("usage", "").defaults_to("true")})}});
    registry.add_store({.name = "memory"});
    registry.add_store({.name = "disk", .options = {Option::path("path", "")}, .is_default = true});
    registry.add_plugin({.name = "trim",
                         .options = {Option::integer("max_messages", "").between(1, 1000),
                                     Option::number("cut_to", "").between(0.05, 1).defaults_to("0.5")},
                         .on_by_default = true});
    registry.add_plugin({.name = "rollback", .on_by_default = true});
    registry.add_plugin({.name = "summarize", .options = {Option::model("model", "")}});
    registry.add_tool_source(
        {.name = "command",
         .options = {Option::text("name", "").required(), Option::list_of(Option::text("run", "")).required()}});
  }

  Config read(const std::string& yaml, ConfigUse use = ConfigUse::run) {
    return parse_config(yaml, "/bots/helper.yaml", registry, environment, use);
  }

  /// The options of a model that has the keys in `lines` too. They start on line 5.
  Options model_options(const std::string& lines) { return read(with_model_keys(lines)).models.at(0).options; }
  static std::string with_model_keys(const std::string& lines) {
    std::string yaml = "models:\n  fast:\n    provider: chat\n    model: small\n";
    std::istringstream stream(lines);
    for (std::string line; std::getline(stream, line);) yaml += "    " + line + "\n";
    return yaml;
  }

  /// Each fault as `line:column: message`.
  std::vector<std::string> faults(const std::string& yaml, ConfigUse use = ConfigUse::run) {
    std::vector<std::string> found;
    try {
      read(yaml, use);
    } catch (const Error& error) {
      REQUIRE(error.code() == Errc::invalid_config);
      const std::string prefix = "/bots/helper.yaml:";
      std::istringstream stream(error.what());
      for (std::string line; std::getline(stream, line);) {
        REQUIRE(line.starts_with(prefix));
        found.push_back(line.substr(prefix.size()));
      }
    }
    return found;
  }

  /// Checks that `yaml` has just these faults, each given as its place and some words of its message.
  void expect(const std::string& yaml, const std::vector<std::pair<std::string, std::string>>& expected) {
    const std::vector<std::string> found = faults(yaml);
    std::string report;
    for (const std::string& fault : found) report += fault + "\n";
    INFO(yaml.substr(0, 400), "\n", report);
    CHECK(found.size() == expected.size());
    for (std::size_t i = 0; i < std::min(found.size(), expected.size()); ++i) {
      INFO("expected ", expected[i].first, " ", expected[i].second);
      CHECK(found[i].starts_with(expected[i].first + ":"));
      CHECK(found[i].find(expected[i].second) != std::string::npos);
    }
  }
  void expect(const std::string& yaml, const std::string& place, const std::string& words) {
    expect(yaml, {{place, words}});
  }

  Registry registry;
  FakeEnvironment environment;
};

}  // namespace confab::testing
