#include "engine/assembly/assembly.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/channel.hpp>
#include <confab/host.hpp>
#include <confab/kept.hpp>

#include "base/strings.hpp"
#include "config/description.hpp"
#include "config/faults.hpp"
#include "config/visitors.hpp"
#include "engine/assembly/vaults.hpp"
#include "engine/collections/collections.hpp"
#include "log/conversations/file_scopes.hpp"
#include "models/schema/schema.hpp"

namespace confab {
namespace {

using LastHooks = std::vector<Owned<Hook<BeforeSend>>>;

class Setup : public PluginSetup {
 public:
  Setup(Assembly& assembly, Environment& environment, const Config& config, ReadyPlugin& plugin, const Options& options,
        LastHooks& last_hooks)
      : assembly_(assembly),
        last_hooks_(last_hooks),
        environment_(environment),
        config_(config),
        plugin_(&plugin),
        options_(options) {}

  [[nodiscard]] const std::string& name() const { return plugin_->name; }
  [[nodiscard]] const Config& config() const { return config_; }
  [[nodiscard]] const Options& options() const override { return options_; }
  [[nodiscard]] Environment& environment() const override { return environment_; }
  [[nodiscard]] const std::vector<Model>& models() const override { return assembly_.models.listed(); }

  [[nodiscard]] std::vector<User> users() const override { return config_.users; }

  void allow_handoff(HandoffWords words) override { assembly_.handoff = std::move(words); }

  void before_turn(Hook<BeforeTurn> hook) override { assembly_.before_turn.push_back({plugin_, std::move(hook)}); }
  void before_send(Hook<BeforeSend> hook) override { assembly_.before_send.push_back({plugin_, std::move(hook)}); }
  void before_send_last(Hook<BeforeSend> hook) override { last_hooks_.push_back({plugin_, std::move(hook)}); }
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
      const std::string name = tool.spec.name;
      assembly_.tools.add(*plugin_, std::move(tool));
      warn_of_schema_flaw(environment_, name, assembly_.tools.find(name)->schema);
    } catch (const Error& error) {
      options_.refuse("name", error.what());
    }
  }

  void add_tool_finder(ToolFinder find) override { assembly_.tools.add_finder(*plugin_, std::move(find)); }

  void add_turn_tool_finder(TurnToolFinder find) override {
    assembly_.turn_tool_finders.push_back({plugin_, std::move(find)});
  }

  void add_login(Login login) override { assembly_.logins.push_back(std::make_shared<const Login>(std::move(login))); }

  [[nodiscard]] std::shared_ptr<Vault> vault(const std::string& name) override {
    if (!is_plain_name(name, 64)) options_.refuse({}, fmt::format("{:?} cannot name a vault; use a plain word", name));
    return make_vault(environment_, config_, plugin_->name, name);
  }

  void add_service(Service service) override {
    // The two would share their claim and their state.
    const auto is_rival = [&](const auto& other) {
      return other.value->on_one_node && other.plugin->name == plugin_->name;
    };
    if (service.on_one_node && std::ranges::any_of(assembly_.services, is_rival))
      options_.refuse({},
                      fmt::format("a bot can run {} only once; give the second one a file of its own", plugin_->name));
    assembly_.services.push_back({plugin_, std::make_shared<Service>(std::move(service))});
  }

  void add_checkup(Checkup checkup) override { assembly_.checkups.push_back(std::move(checkup)); }

  void add_kept_list(KeptList list) override {
    const auto is_taken = [&list](const auto& other) { return other.value->name == list.name; };
    if (!is_plain_name(list.name, 32) || std::ranges::any_of(assembly_.kept_lists, is_taken)) {
      options_.refuse({}, fmt::format("{} cannot add the list {:?}: the name is taken or not a plain word",
                                      plugin_->name, list.name));
    }
    if (!list.items) options_.refuse({}, fmt::format("the list {} of {} needs `items`", list.name, plugin_->name));
    assembly_.kept_lists.push_back({plugin_, std::make_shared<const KeptList>(std::move(list))});
  }

  [[nodiscard]] std::shared_ptr<Documents> documents(std::string collection) override {
    const Scope scope = collection_scope(config_.name, plugin_->name, collection);
    std::shared_ptr<Documents> added =
        assembly_.collections->add(scope, fmt::format("the documents of {} in {}", plugin_->name, collection));
    if (!added) options_.refuse({}, fmt::format("{} has {} twice; keep one entry", plugin_->name, collection));
    plugin_->collections.push_back(scope);
    return added;
  }

  [[nodiscard]] TaskGroup& tasks() const override { return assembly_.plugin_tasks; }
  void on_close(std::function<Task<>()> close) override { assembly_.on_close.push_back({plugin_, std::move(close)}); }

  void add_command(Command command) override {
    const auto is_taken = [&](const Owned<Command>& other) { return other.value.name == command.name; };
    // These were free before they were built in, so a plugin that has one keeps it.
    if (command.name == "file" || command.name == "pair" || command.name == "unpair") {
      std::erase_if(assembly_.commands,
                    [&](const Owned<Command>& other) { return is_taken(other) && other.plugin->name == "confab"; });
    }
    if (!is_plain_name(command.name, 32) || std::ranges::any_of(assembly_.commands, is_taken)) {
      options_.refuse({}, fmt::format("{} cannot add the command /{}: the name is taken or not a plain word",
                                      plugin_->name, command.name));
    }
    assembly_.commands.push_back({plugin_, std::move(command)});
  }

 private:
  Assembly& assembly_;
  LastHooks& last_hooks_;
  Environment& environment_;
  const Config& config_;
  ReadyPlugin* plugin_;
  const Options& options_;
};

/// A slip in a name would leave visitors without the tool, and nobody told. Only a finder's are not known yet.
void check_visitors_tools(const Assembly& assembly, const VisitorRules& rules) {
  if (assembly.tools.has_finders() || !assembly.turn_tool_finders.empty()) return;
  std::vector<std::string> known{"read_file", "send_file"};
  for (const auto& spec : assembly.tools.specs()) known.push_back(spec->name);
  for (const std::string& name : rules.tools) {
    if (std::ranges::count(known, name) > 0) continue;
    rules.options.refuse("tools", fmt::format("the bot has no tool {}; {}", shown(name), suggestion(name, known)));
  }
}

}  // namespace

const std::string& plugin_name(const PluginSetup& setup) { return dynamic_cast<const Setup&>(setup).name(); }

Option::Check recipient_check(const PluginSetup& setup) {
  return [channels = dynamic_cast<const Setup&>(setup).config().channels](
             const std::string& id) -> std::optional<std::string> {
    for (const PluginConfig& channel : channels) {
      const std::string prefix = channel.type->name + ':';
      if (!id.starts_with(prefix) || id == prefix || id == prefix + '*') continue;
      const Description* allow = find_option(channel.type->options, "allow");
      return allow != nullptr && allow->item().check ? allow->item().check(id.substr(prefix.size())) : std::nullopt;
    }
    return R"(it must be the name of an entry under `channels` and an id there, as in "telegram:123456")";
  };
}

Assembly::Assembly(Environment& environment, const Config& config, std::vector<Command> builtin_commands)
    : models(environment, config),
      collections(std::make_shared<Collections>(environment, config.name)),
      plugin_tasks(environment) {
  std::vector<std::string> faults;
  const ReadyPlugin& builtin = plugins_.emplace_back(ReadyPlugin{"confab", 0});
  for (Command& command : builtin_commands) commands.push_back({&builtin, std::move(command)});

  cutters_.push_back(builtin.name);
  LastHooks last_hooks;
  for (const auto* entries : {&config.plugins, &config.tools, &config.channels}) {
    for (const PluginConfig& entry : *entries) {
      Setup setup(*this, entry.environment != nullptr ? *entry.environment : environment, config,
                  plugins_.emplace_back(ReadyPlugin{entry.type->name, cutters_.size()}), entry.options, last_hooks);
      try {
        entry.type->create(setup);
      } catch (...) {
        faults.push_back(describe_factory_fault(entry.type->name));
      }
      cutters_.push_back(fmt::format("{}:{}", entry.type->name, entry.options.fingerprint().substr(0, 8)));
    }
  }

  before_send.insert(before_send.end(), last_hooks.begin(), last_hooks.end());
  models.connect(std::move(faults), [this](ReadyModel& ready) { name_cut_limits(ready); });
  if (config.visitors) check_visitors_tools(*this, *config.visitors);
}

void Assembly::name_cut_limits(ReadyModel& ready) {
  // Models of one size share a plugin's cuts. The final pass also cuts for what only one model has refused.
  ready.cut_limits.clear();
  for (const std::string& cutter : cutters_)
    ready.cut_limits.push_back(fmt::format("{}/{}", cutter, ready.model.room()));
  ready.cut_limits.push_back(fmt::format("model:{}/{}", ready.model.name, ready.model.room()));
  horizon.set(ready, ready.cut_limits);
}

}  // namespace confab
