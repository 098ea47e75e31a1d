#include <algorithm>
#include <confab/testing/scripted_bot.hpp>
#include <confab_plugins/plugins.hpp>
#include <confab_stores/stores.hpp>

#include "bot/service/kept_items.hpp"
#include "bot/service/service.hpp"
#include "config/source_text.hpp"
#include "log/transcript/reader.hpp"
#include "models/providers/providers.hpp"

namespace confab::testing {
namespace {

constexpr const char* default_models = R"(
models:
  small: {provider: scripted, model: s, max_context: 2000, max_output: 100}
  large: {provider: scripted, model: l, max_context: 20000, max_output: 100}
)";

}  // namespace

class ScriptedBot::ScriptedProvider : public Provider {
 public:
  ScriptedProvider(ScriptedBot& test, const Model& model) : test_(test), name_(model.name), rules_{.maker = model.id} {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }

  Task<Reply> generate(ModelCall& call) override {
    test_.inspect(call.request(), rules_);
    test_.requests.push_back(call.request());
    test_.models_asked.push_back(name_);
    Script next = says("re: " + std::string(shorten(call.request().messages.back().text(), 20)));
    if (!test_.script.empty()) {
      next = test_.script.front();
      test_.script.pop_front();
    }
    co_return co_await next(call);
  }

  Task<std::optional<ModelLimits>> look_up_limits() override { co_return test_.limits ? test_.limits() : std::nullopt; }

 private:
  ScriptedBot& test_;
  std::string name_;
  ProviderRules rules_;
};

ScriptedBot::ScriptedBot(std::filesystem::path file) : memory(make_memory_store()), file_(std::move(file)) {
  add_builtin_stores(registry);
  add_builtin_plugins(registry);
  add_scripted({.name = "scripted"});
  environment.variables["HOME"] = "/nowhere";
}

ScriptedBot::ScriptedBot() : ScriptedBot("bot.yaml") {
  Registry real;
  add_builtin_providers(real);
  for (const ProviderType& type : real.providers()) add_scripted(type);
}

ScriptedBot::~ScriptedBot() { stop(); }

void ScriptedBot::add_scripted(ProviderType type) {
  type.create = [this](Environment&, const Model& model, const Options&) {
    return std::make_unique<ScriptedProvider>(*this, model);
  };
  registry.add_provider(std::move(type));
}

void ScriptedBot::plugin(const std::string& name, std::function<void(PluginSetup&)> create) {
  registry.add_plugin({.name = name, .create = std::move(create)});
}

void ScriptedBot::start(const std::string& yaml) {
  yaml_ = yaml.find("models:") == std::string::npos ? yaml + default_models : yaml;
  restart();
}

void ScriptedBot::start_file(const std::filesystem::path& file) {
  yaml_ = read_config_file(file);
  file_ = file;
  restart();
}

void ScriptedBot::restart() {
  stop();
  bot = std::make_unique<BotService>(environment, parse_config(yaml_, file_, registry, environment));
  bot->open(store_for_start());
}

void ScriptedBot::stop() {
  if (!bot) return;
  environment.run(bot->close());
  bot.reset();
}

BotService& ScriptedBot::started() {
  if (!bot) throw std::logic_error("the bot is not running; call start or start_file first");
  return *bot;
}

Listener ScriptedBot::listener() {
  shown.clear();
  return {.on_event =
              [this](const Event& event) {
                if (event.kind == Event::Kind::text) shown += event.text;
                if (event.kind == Event::Kind::reset) shown.clear();
              },
          .on_recovered = [this](const Outcome& outcome) { recovered.push_back(outcome); }};
}

Outcome ScriptedBot::send(const std::string& text, std::optional<std::string> id) {
  return send(Prompt{.parts = {Text{text}}, .id = std::move(id)});
}

Outcome ScriptedBot::send(Prompt prompt) {
  return environment.run(started().door(this_program).send(std::move(prompt), listener()));
}

CommandReply ScriptedBot::command(const std::string& line, Address to) {
  return environment.run(
      started().door(this_program).run_command({.to = std::move(to), .line = line, .is_local = true}));
}

std::optional<Outcome> ScriptedBot::proceed(Address address) {
  return environment.run(started().door(this_program).proceed(std::move(address), {}, listener()));
}

std::vector<KeptItem> ScriptedBot::kept(const std::string& list, const std::string& user) {
  const Door door = started().door(this_program);
  for (KeptView& view : environment.run(read_kept(door, {door.config().name, user}))) {
    if (view.list->name != list) continue;
    if (view.fault) throw Error(*view.fault);
    return std::move(view.items);
  }
  throw Error(Errc::not_found, "no plugin has added the list " + list);
}

void ScriptedBot::correct_kept(const std::string& list, const std::string& id, std::string text,
                               const std::string& user) {
  const Door door = started().door(this_program);
  environment.run(confab::correct_kept(door, {door.config().name, user}, {list, id}, std::move(text)));
}

void ScriptedBot::remove_kept(const std::string& list, const std::string& id, const std::string& user) {
  const Door door = started().door(this_program);
  environment.run(confab::remove_kept(door, {door.config().name, user}, {list, id}));
}

void ScriptedBot::wait(Duration time) { environment.run(environment.clock().sleep(time)); }

Texts ScriptedBot::last_request() const { return requests.empty() ? Texts() : describe(requests.back().messages); }

Texts ScriptedBot::transcript(const std::string& conversation, const std::string& owner) {
  const Scope scope{started().config().name, owner, conversation};
  Texts texts = describe(environment.run(read_messages_before(*memory, scope, last_seq, 100000)));
  std::ranges::reverse(texts);
  return texts;
}

}  // namespace confab::testing
