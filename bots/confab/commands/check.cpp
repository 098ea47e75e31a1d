#include "commands/commands.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "config/embeddings.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"

namespace confab::cli {
namespace {

std::string listed(const std::vector<std::string>& items, std::string_view separator) {
  return items.empty() ? "none" : fmt::to_string(fmt::join(items, separator));
}

std::vector<std::string> describe_models(const Config& config) {
  std::vector<std::string> lines;
  lines.reserve(config.models.size());
  for (const ModelConfig& entry : config.models) {
    const Model& model = entry.model;
    const bool is_default = config.models.size() > 1 && model.name == config.default_model;
    std::string limits = fmt::format("window {}, output {}", model.max_context, model.max_output);
    if (entry.context_is_guessed) {
      limits =
          entry.provider->finds_limits
              ? "window from its catalog"
              : fmt::format("window from its service, else {} (set max_context if it gives none)", model.max_context);
    }
    lines.push_back(fmt::format("{}{}: {} by {}, {}", model.name, is_default ? " (default)" : "", model.id,
                                entry.provider->name, limits));
  }
  return lines;
}

/// Leaves out sections, such as `schedule`, which the file does not list.
std::vector<std::string> names_among(const std::vector<PluginConfig>& entries, const std::deque<PluginType>& types) {
  std::vector<std::string> names;
  for (const PluginConfig& entry : entries) {
    const auto is_its_type = [&](const PluginType& type) { return &type == entry.type; };
    if (std::ranges::any_of(types, is_its_type)) names.push_back(entry.type->name);
  }
  return names;
}

/// The entries under `tools`, then the tools that plugins bring.
std::vector<std::string> describe_tools(BotService& bot, const std::vector<std::string>& plugins) {
  const Config& config = bot.config();

  std::vector<std::string> names;
  for (const PluginConfig& source : config.tools) {
    const std::string& type = source.type->name;
    names.push_back(source.options.has("name") ? fmt::format("{} ({})", source.options.text("name"), type) : type);
  }
  for (const auto& [tool, plugin] : bot.tools()) {
    if (std::ranges::find(plugins, plugin) != plugins.end()) names.push_back(fmt::format("{} ({})", tool, plugin));
  }
  return names;
}

}  // namespace

Task<int> run_check(Program& program, CheckArguments arguments) {
  Environment& environment = program.environment;
  BotService bot = program.load_bot(arguments.bot_file);
  const Config& config = bot.config();
  const std::string place = config.store->locate(config.store_setup(environment, Access::read));
  const std::vector<std::string> plugins = names_among(config.plugins, program.registry.plugins());
  const std::vector<std::string> channels = names_among(config.channels, program.registry.channels());

  std::string report = fmt::format("{} is valid.\n", arguments.bot_file.string());
  report += fmt::format("name:     {}\n", config.name);
  report += fmt::format("models:   {}\n", listed(describe_models(config), "\n          "));
  if (config.embeddings) {
    const EmbeddingModel embedder(*config.embeddings);
    const bool has_prefixes = !embedder.query_prefix.empty() || !embedder.passage_prefix.empty();
    report += fmt::format(
        "meaning:  {}, with {}\n", embedder.model.id,
        has_prefixes ? fmt::format("the prefixes {:?} and {:?}", embedder.query_prefix, embedder.passage_prefix)
                     : "no prefixes");
  }
  if (config.transcription) report += fmt::format("voice:    {}\n", config.transcription->text("model"));
  if (config.output) report += "replies:  JSON that fits the schema\n";
  report += fmt::format("plugins:  {}\n", listed(plugins, ", "));
  report += fmt::format("tools:    {}\n", listed(describe_tools(bot, plugins), ", "));
  if (!channels.empty()) report += fmt::format("channels: {}\n", listed(channels, ", "));
  report += fmt::format("history:  {} ({})\n", place, config.store->name);
  write_out(printable(environment.redact_content(report)));
  for (const std::string& notice : config.notices) environment.log(LogLevel::notice, notice);
  co_return exit_done;
}

}  // namespace confab::cli
