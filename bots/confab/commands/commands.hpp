#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "program/program.hpp"

/// The commands that need no folder of their own: the arguments of each, and what runs it and gives its exit code.
namespace confab::cli {

struct AskArguments {
  std::filesystem::path bot_file;
  Address address;
  std::optional<std::string> id;
  bool json = false;
  /// Joined by spaces. A lone `-` stands for stdin.
  std::vector<std::string> words;
  std::vector<std::filesystem::path> files;
  std::optional<std::filesystem::path> schema_file;
  /// See `save_sent_files`.
  std::optional<std::filesystem::path> save_folder;
};

/// Runs one turn.
Task<int> run_ask(Program& program, AskArguments arguments);

struct BatchArguments {
  std::filesystem::path bot_file;
  /// The most conversations that run at once.
  std::size_t jobs = 64;
  /// Lines often come from strangers, so they can name no file unless this is given.
  std::optional<std::filesystem::path> files_folder;
  /// For the lines that bring no schema.
  std::optional<std::filesystem::path> schema_file;
};

/// Runs a turn for each JSON line of stdin, writing an outcome line as each ends.
Task<int> run_batch(Program& program, BatchArguments arguments);

struct CheckArguments {
  std::filesystem::path bot_file;
};

/// Validates a bot and describes it. Calls no model and creates nothing.
Task<int> run_check(Program& program, CheckArguments arguments);

struct DecisionArguments {
  std::filesystem::path bot_file;
  Address address;
  bool approves = false;
  /// The beginning of a call's key; empty for every call that waits.
  std::string key;
  std::string decider = "local";
  std::optional<std::filesystem::path> save_folder;
  bool json = false;
};

/// Approves or denies the calls of a parked turn, and takes the turn further.
Task<int> run_decision(Program& program, DecisionArguments arguments);

struct ExplainArguments {
  std::filesystem::path bot_file;
  Address address;
  std::optional<std::uint64_t> turn;
  bool json = false;
};

Task<int> run_explain(Program& program, ExplainArguments arguments);

struct UsageArguments {
  std::filesystem::path bot_file;
  std::optional<std::string> user;
  bool json = false;
};

Task<int> run_usage(Program& program, UsageArguments arguments);

struct InitArguments {
  std::filesystem::path file = "bot.yaml";
  /// Writes no file, and prints the choice for scripts/run: `openai`, `openrouter`, `ollama MODEL` or `local`.
  bool dry_run = false;
};

/// Writes a first bot for the model that is nearest to hand.
Task<int> run_init(Program& program, InitArguments arguments);

struct ResumeArguments {
  std::filesystem::path bot_file;
};

/// Finishes every open turn, writing an outcome line for each.
Task<int> run_resume(Program& program, ResumeArguments arguments);

struct SchemaArguments {
  std::optional<std::string> bot_file;
  bool markdown = false;
};

Task<int> run_schema(Program& program, SchemaArguments arguments);

struct TokensArguments {
  std::filesystem::path bot_file;
  std::vector<std::string> words;
  std::optional<std::string> model;
  bool json = false;
};

/// Prints the tokens in a text, and whether the count is exact. Needs no API key and no store.
Task<int> run_tokens(Program& program, TokensArguments arguments);

}  // namespace confab::cli
