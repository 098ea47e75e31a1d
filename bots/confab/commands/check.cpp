#include "commands/check.hpp"

#include <fmt/format.h>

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
    const std::string limits = entry.context_is_guessed && entry.provider->finds_limits
                                   ? "window from its catalog"
                                   : fmt::format("window {}, output {}", model.max_context, model.max_output);
    lines.push_back(fmt::format("{}{}: {} by {}, {}", model.name, is_default ? " (default)" : "", model.id,
                                entry.provider->name, limits));
  }
  return lines;
}

std::vector<std::string> describe_plugins(const Config& config) {
  std::vector<std::string> names;
  names.reserve(config.plugins.size());
  for (const PluginConfig& plugin : config.plugins) names.push_back(plugin.type->name);
  return names;
}

std::vector<std::string> describe_tools(const Config& config) {
  std::vector<std::string> names;
  names.reserve(config.tools.size());
  for (const PluginConfig& source : config.tools) {
    const std::string& type = source.type->name;
    names.push_back(source.options.has("name") ? fmt::format("{} ({})", source.options.text("name"), type) : type);
  }
  return names;
}

}  // namespace

Task<int> run_check(Program& program, CheckArguments arguments) {
  Environment& environment = program.environment;
  const BotRuntime bot = program.load_bot(arguments.bot_file);
  const Config& config = bot.config();
  const std::string place = config.store->locate(config.store_setup(environment, Access::read));

  std::string report = fmt::format("{} is valid.\n", arguments.bot_file.string());
  report += fmt::format("name:     {}\n", config.name);
  report += fmt::format("models:   {}\n", listed(describe_models(config), "\n          "));
  report += fmt::format("plugins:  {}\n", listed(describe_plugins(config), ", "));
  report += fmt::format("tools:    {}\n", listed(describe_tools(config), ", "));
  report += fmt::format("history:  {} ({})\n", place, config.store->name);
  write_out(printable(environment.redact_content(report)));
  for (const std::string& notice : config.notices) environment.log(LogLevel::notice, notice);
  co_return exit_done;
}

}  // namespace confab::cli
