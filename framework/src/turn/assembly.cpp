#include "turn/assembly.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "support/strings.hpp"

namespace confab {
namespace {

class Setup : public PluginSetup {
 public:
  Setup(Assembly& assembly, Environment& environment, const ReadyPlugin& plugin, const Options& options)
      : assembly_(assembly), environment_(environment), plugin_(&plugin), options_(options) {}

  [[nodiscard]] const Options& options() const override { return options_; }
  [[nodiscard]] Environment& environment() const override { return environment_; }
  [[nodiscard]] const std::vector<Model>& models() const override { return assembly_.listed_models; }

  void before_send(Hook<BeforeSend> hook) override { assembly_.before_send.push_back({plugin_, std::move(hook)}); }
  void after_receive(Hook<AfterReceive> hook) override {
    assembly_.after_receive.push_back({plugin_, std::move(hook)});
  }
  void before_tool(Hook<BeforeTool> hook) override { assembly_.before_tool.push_back({plugin_, std::move(hook)}); }
  void after_tool(Hook<AfterTool> hook) override { assembly_.after_tool.push_back({plugin_, std::move(hook)}); }
  void after_turn(Hook<AfterTurn> hook) override { assembly_.after_turn.push_back({plugin_, std::move(hook)}); }

  void guard(Hook<GuardedCall> admit, Hook<GuardedCall> settle) override {
    assembly_.guards.push_back({plugin_, {std::move(admit), std::move(settle)}});
  }

  void add_tool(Tool tool) override {
    try {
      tool.spec = checked_tool_spec(std::move(tool.spec));
    } catch (const Error& error) {
      options_.refuse("name", error.what());
    }
    if (assembly_.find_tool(tool.spec.name) != nullptr) {
      options_.refuse("name", fmt::format("there is a tool named `{}` already; rename one", tool.spec.name));
    }
    assembly_.tool_specs.push_back(std::make_shared<const ToolSpec>(tool.spec));
    assembly_.tools.push_back({plugin_, std::move(tool)});
  }

  void add_command(Command command) override {
    const auto is_taken = [&](const Owned<Command>& other) { return other.value.name == command.name; };
    if (!is_plain_name(command.name, 32) || std::ranges::any_of(assembly_.commands, is_taken)) {
      options_.refuse({}, fmt::format("{} cannot add the command /{}: the name is taken or not a plain word",
                                      plugin_->name, command.name));
    }
    assembly_.commands.push_back({plugin_, std::move(command)});
  }

 private:
  Assembly& assembly_;
  Environment& environment_;
  const ReadyPlugin* plugin_;
  const Options& options_;
};

}  // namespace

ToolSpec checked_tool_spec(ToolSpec spec) {
  if (!is_plain_name(spec.name, 64)) {
    throw Error(Errc::invalid_config,
                fmt::format("`{}` cannot name a tool; use 1 to 64 letters, digits, _ and -", spec.name));
  }
  const Json schema = parse_json(spec.parameters);
  if (!schema.is_object()) {
    throw Error(Errc::invalid_config, fmt::format("the parameters of `{}` must be a JSON Schema object", spec.name));
  }
  return {spec.name, valid_utf8(std::move(spec.description)), dump_json(schema)};
}

Assembly::Assembly(Environment& environment, const Config& config, std::vector<Command> builtin_commands) {
  std::vector<std::string> faults;
  const auto collect_fault = [&](const std::string& name, const auto& create) {
    try {
      create();
    } catch (...) {
      const Error error = Error::from(std::current_exception());
      faults.push_back(error.code() == Errc::invalid_config ? error.what() : fmt::format("{}: {}", name, error.what()));
    }
  };

  for (const ModelConfig& entry : config.models) listed_models.push_back(entry.model);
  const ReadyPlugin& builtin = plugins_.emplace_back(ReadyPlugin{"confab", 0});
  for (Command& command : builtin_commands) commands.push_back({&builtin, std::move(command)});

  cutters_.push_back(builtin.name);
  for (const auto* entries : {&config.plugins, &config.tools}) {
    for (const PluginConfig& entry : *entries) {
      Setup setup(*this, environment, plugins_.emplace_back(ReadyPlugin{entry.type->name, cutters_.size()}),
                  entry.options);
      collect_fault(entry.type->name, [&] { entry.type->create(setup); });
      cutters_.push_back(fmt::format("{}:{}", entry.type->name, entry.options.fingerprint().substr(0, 8)));
    }
  }

  for (const ModelConfig& entry : config.models) {
    BotModel& ready =
        models_.emplace_back(BotModel{{.model = entry.model, .retries = entry.retries, .cooldown = entry.cooldown}});
    ready.tokenizer = entry.tokenizer;
    collect_fault(entry.model.name,
                  [&] { ready.provider = entry.provider->create(environment, ready.model, entry.options); });
    name_cut_limits(ready);
  }
  if (!faults.empty()) throw Error(Errc::invalid_config, environment.redact(fmt::to_string(fmt::join(faults, "\n"))));
}

void Assembly::name_cut_limits(BotModel& ready) {
  // Models of one size share a plugin's cuts. The final pass also cuts for what only one model has refused.
  ready.cut_limits.clear();
  for (const std::string& cutter : cutters_)
    ready.cut_limits.push_back(fmt::format("{}/{}", cutter, ready.model.room()));
  ready.cut_limits.push_back(fmt::format("model:{}/{}", ready.model.name, ready.model.room()));
  horizon.set(ready, ready.cut_limits);
}

void Assembly::set_limits(const ModelConfig& entry, const ModelLimits& limits) {
  Model model = entry.model;
  model.max_context = limits.max_context;
  if (entry.output_is_guessed) model.max_output = default_max_output(limits.max_context);
  model.vision = model.vision && limits.vision;
  model.tools = model.tools && limits.tools;
  if (model.room() <= 0) return;

  const auto listed = std::ranges::find(listed_models, model.name, &Model::name);
  BotModel& ready = models_[static_cast<std::size_t>(listed - listed_models.begin())];
  *listed = ready.model = model;
  name_cut_limits(ready);
}

const BotModel* Assembly::find_model(std::string_view name) const {
  const auto found = std::ranges::find_if(models_, [name](const BotModel& ready) { return ready.model.name == name; });
  return found == models_.end() ? nullptr : &*found;
}

const BotModel& Assembly::model(std::string_view name) const {
  if (const BotModel* found = find_model(name)) return *found;
  std::vector<std::string> names;
  names.reserve(listed_models.size());
  for (const Model& listed : listed_models) names.push_back(listed.name);
  throw Error(Errc::not_found, fmt::format("there is no model `{}`; choose one of: {}", name, fmt::join(names, ", ")));
}

const Owned<Tool>* Assembly::find_tool(std::string_view name) const {
  const auto found =
      std::ranges::find_if(tools, [name](const Owned<Tool>& tool) { return tool.value.spec.name == name; });
  return found == tools.end() ? nullptr : &*found;
}

}  // namespace confab
