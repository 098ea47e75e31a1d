#include "bot/rehearsal/rehearsal.hpp"

#include <optional>
#include <utility>
#include <vector>

#include "config/value.hpp"
#include "engine/api/engine.hpp"

namespace confab {
namespace {

class StandInProvider : public Provider {
 public:
  StandInProvider(const StandIns& stand_ins, const Model& model, std::unique_ptr<Provider> real)
      : stand_ins_(stand_ins), model_(model), real_(std::move(real)) {}

  [[nodiscard]] const ProviderRules& rules() const override { return real_->rules(); }
  Task<Reply> generate(ModelCall& call) override {
    return stand_ins_.model ? stand_ins_.model(model_, call, *real_) : real_->generate(call);
  }
  Task<std::optional<ModelLimits>> look_up_limits() override {
    if (stand_ins_.limits) return stand_ins_.limits(model_, *real_);
    return stand_ins_.looks_up_limits ? real_->look_up_limits() : as_in_the_file();
  }
  Task<std::optional<std::int64_t>> look_up_silent_window() override {
    if (stand_ins_.silent_window) return stand_ins_.silent_window(model_, *real_);
    return stand_ins_.looks_up_limits ? real_->look_up_silent_window() : Provider::look_up_silent_window();
  }
  [[nodiscard]] double cache_write_factor() const override { return real_->cache_write_factor(); }
  Task<> close() override { return real_->close(); }

 private:
  Task<std::optional<ModelLimits>> as_in_the_file() { co_return ModelLimits{.max_context = model_.max_context}; }

  const StandIns& stand_ins_;
  const Model& model_;
  std::unique_ptr<Provider> real_;
};

/// No options, as of the same file.
Options without_any(const Options& options) {
  Value emptied = Value::of(options);
  emptied.children.clear();
  return Options(std::make_shared<const Value>(std::move(emptied)));
}

}  // namespace

Rehearsal::Rehearsal(Environment& environment, Config config, StandIns stand_ins)
    : stand_ins_(std::move(stand_ins)), bot_(std::make_unique<BotService>(environment, staged(std::move(config)))) {
  Assembly& assembly = engine().assembly();
  assembly.tools.stand_in = stand_ins_.tool;
  if (stand_ins_.tool_finder) assembly.tools.replace_finders(stand_ins_.tool_finder);
  if (!stand_ins_.turn_tool_finder) return;
  for (auto& [plugin, find] : assembly.turn_tool_finders) {
    if (plugin->name != "rehearsal") find = stand_ins_.turn_tool_finder(plugin->name, std::move(find));
  }
  std::erase_if(assembly.turn_tool_finders, [](const auto& finder) { return !finder.value; });
}

Rehearsal::~Rehearsal() = default;

Engine& Rehearsal::engine() const { return bot_->latest(); }

Task<> Rehearsal::settle() const { return bot_->settle(); }

Config Rehearsal::staged(Config config) {
  for (ModelConfig& entry : config.models) {
    ProviderType& type = provider_types_.emplace_back(*entry.provider);
    type.create = [this, create = entry.provider->create](Environment& environment, const Model& model,
                                                          const Options& options) {
      Environment& outside = stand_ins_.outside != nullptr ? *stand_ins_.outside : environment;
      return std::make_unique<StandInProvider>(stand_ins_, model, create(outside, model, options));
    };
    entry.provider = &type;
  }
  for (PluginConfig& entry : config.tools) entry.environment = stand_ins_.outside;
  // They stay listed, since plugins check their recipients against them.
  for (PluginConfig& channel : config.channels) {
    PluginType& type = plugin_types_.emplace_back(*channel.type);
    type.create = [](PluginSetup&) {};
    channel.type = &type;
  }
  const Options none = without_any(config.store_options);
  if (stand_ins_.plugin) {
    const PluginType last{.name = "rehearsal", .create = stand_ins_.plugin, .keeps_reply_text = true};
    config.plugins.push_back({&plugin_types_.emplace_back(last), none});
  }
  config.retention.reset();
  config.tracing.reset();
  config.is_rehearsed = true;
  if (!stand_ins_.has_logins) config.default_store_folder.clear();
  return config;
}

}  // namespace confab
