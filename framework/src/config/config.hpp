#pragma once

#include <confab/registry.hpp>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include "config/tracing.hpp"

namespace confab {

class Tokenizer;
struct VisitorRules;

struct ModelConfig {
  Model model;
  const ProviderType* provider = nullptr;
  Options options;
  int retries = 2;
  Duration cooldown{};
  /// Null if it has none, or if the file was read for `history` or `models`. Models with one rank file share it.
  std::shared_ptr<const Tokenizer> tokenizer;
  /// Neither the file nor anything else gave these, so the provider may know better.
  bool context_is_guessed = false;
  bool output_is_guessed = false;
};

/// The `max_output` of a model whose file gives none.
std::int64_t default_max_output(std::int64_t max_context);

struct PluginConfig {
  const PluginType* type = nullptr;
  Options options;
  /// What its factory is given, if not the bot's own environment.
  Environment* environment = nullptr;
};

/// An id under `users` that has a variable's default in it, and so may not be the one that the bot runs with.
struct DefaultedId {
  std::string user;
  std::string variable;
  /// What the id starts with, whatever the variable holds.
  std::string prefix;
};

/// One bot's file, checked whole.
struct Config {
  std::string name;
  std::string system;
  /// Empty for `model: auto`.
  std::string default_model;
  std::vector<ModelConfig> models;
  /// See config/embeddings.hpp. In a file that was read for `history`, a key whose variable is not set is absent.
  std::optional<Options> embeddings;
  /// See config/transcription.hpp.
  std::optional<Options> transcription;
  std::optional<OutputFormat> output;
  std::optional<TracingSettings> tracing;

  const StoreType* store = nullptr;
  Options store_options;
  std::filesystem::path default_store_folder;

  std::vector<User> users;
  /// See config/visitors.hpp. Null if the bot takes no visitors.
  std::shared_ptr<const VisitorRules> visitors;
  /// In running order, the default ones included.
  std::vector<PluginConfig> plugins;
  std::vector<PluginConfig> tools;
  std::vector<PluginConfig> channels;
  /// Turns that are older than this are erased.
  std::optional<Duration> retention;

  /// Model calls in one turn, retries aside.
  int max_steps = 25;
  Duration hook_timeout = std::chrono::seconds(30);
  /// For `check` to print: things that are allowed but worth knowing, such as a guessed `max_context`.
  std::vector<std::string> notices;
  std::vector<DefaultedId> defaulted_ids;
  /// Those that `ConfigUse::rehearsal` has given a made-up value.
  std::vector<std::string> unset_variables;
  /// It runs on another store than the one that it names, which must not be touched.
  bool is_rehearsed = false;

  /// The entry under `users` that has `id` as its name or among its ids, else a user with just that id.
  /// Either way, `ids` includes the name.
  [[nodiscard]] User user(std::string_view id) const;
  /// What was written before this has expired, even if no sweep has erased it yet.
  [[nodiscard]] std::optional<Time> expiry_cutoff(Clock& clock) const {
    return retention ? std::optional(clock.now() - *retention) : std::nullopt;
  }
  [[nodiscard]] StoreSetup store_setup(Environment& environment, Access access) const;
};

enum class ConfigUse : std::uint8_t {
  /// Every variable must be set.
  run,
  /// Only the variables under `name`, `store` and `users` must be set, and only those sections are filled in.
  history,
  /// Only the variables under `model` and `models` must be set, and only those sections are filled in.
  models,
  /// As `models`, with their tokenizers.
  gateway,
  /// As `gateway`, but under `models` only the variables in a `tokenizer` must be set.
  tokens,
  /// As `run`, but for a bot that may reach no service: variables for keys, URLs, channels and the store may be unset.
  rehearsal,
};

/// Throws one `invalid_config` whose message has a line for each fault: `file:line:column: fault; fix`.
/// Tells `environment` to hide each secret. The result points into `registry`.
Config load_config(const std::filesystem::path& file, const Registry& registry, Environment& environment,
                   ConfigUse use = ConfigUse::run);

/// As `load_config`, for the content of `file`, which need not exist.
Config parse_config(std::string_view yaml, const std::filesystem::path& file, const Registry& registry,
                    Environment& environment, ConfigUse use = ConfigUse::run);

}  // namespace confab
