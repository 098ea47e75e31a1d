#pragma once

#include <confab/model.hpp>
#include <confab/options.hpp>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "config/faults.hpp"
#include "config/yaml_tree.hpp"

/// CASES.yaml, as docs/testing-a-bot.md describes it.
namespace confab::cases {

/// A name, and where the file has it.
struct Named {
  std::string name;
  Position position;
};

struct CallPattern {
  Named tool;
  /// A JSON object with what the arguments must include; empty for any.
  std::string arguments;

  [[nodiscard]] bool matches(const ToolCall& call) const;
};

struct CannedResult {
  CallPattern call;
  std::string text;
  bool is_error = false;
};

/// An entry of `turns`.
struct Step {
  Position position;
  /// Counts the entries from 1.
  int number = 0;
  bool restarts = false;
  std::string text;
  std::vector<std::filesystem::path> files;
  /// A JSON object, or empty.
  std::string metadata;
  /// Each is empty unless the step gives it.
  std::string user;
  std::string author;
  std::string conversation;
  Duration after{};
  std::vector<CannedResult> results;
  Options expect;
  std::optional<OutputFormat> schema;

  /// False for a bare restart.
  [[nodiscard]] bool speaks() const { return !text.empty() || !files.empty(); }
  [[nodiscard]] bool is_command() const { return text.starts_with('/') && !text.starts_with("//"); }
};

/// With what the top of the file says for all cases.
struct Case {
  std::string name;
  Position position;
  std::string user;
  Time time;
  /// Its own, and then the file's.
  std::vector<CannedResult> own_results;
  std::vector<CannedResult> shared_results;
  std::vector<Named> run_tools;
  std::vector<Step> steps;
};

struct CaseFile {
  std::filesystem::path path;
  std::optional<Named> judge_model;
  /// Another bot's file, which has that model.
  std::optional<std::filesystem::path> judge_file;
  std::vector<Case> cases;
  /// What is allowed but may not be what was meant, each with its place.
  std::vector<std::string> notices;
};

/// Whether it has more than comments and blank lines.
bool has_content(std::string_view yaml);
/// Throws `invalid_config` unless `yaml`, the content of `file`, is a YAML mapping.
std::shared_ptr<const YamlNode> parse_case_tree(std::string_view yaml, const std::filesystem::path& file);

/// Throws one `invalid_config` with a line for each fault. `models` are the names of the bot's.
CaseFile parse_cases(std::string_view yaml, const std::filesystem::path& file, const std::vector<std::string>& models,
                     Environment& environment);

/// The entries of an `expect`'s `calls`, or of `tools`.
CallPattern call_pattern_in(const Options& entry);
/// Of the value of `key`, or of `options` itself.
Position position_of(const Options& options, std::string_view key = {});

}  // namespace confab::cases
