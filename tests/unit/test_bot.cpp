#include "unit/test_bot.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <confab_plugins/plugins.hpp>
#include <confab_stores/stores.hpp>
#include <set>

#include "support/strings.hpp"
#include "transcript/reader.hpp"

namespace confab::testing {
namespace {

constexpr const char* default_models = R"(
models:
  small: {provider: scripted, model: s, max_context: 2000, max_output: 100}
  large: {provider: scripted, model: l, max_context: 20000, max_output: 100}
)";

class ScriptedProvider : public Provider {
 public:
  ScriptedProvider(TestBot& test, const Model& model) : test_(test), name_(model.name), rules_{.maker = model.id} {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }

  Task<Reply> generate(ModelCall& call) override {
    CHECK(broken_rule(call.request(), rules_) == "");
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
  TestBot& test_;
  std::string name_;
  ProviderRules rules_;
};

std::string broken_rule(const Message& message, const ProviderRules& rules) {
  bool has_substance = false;
  for (const Part& part : message.parts()) {
    if (!part.opaque().maker.empty() && part.opaque().maker != rules.maker) return "foreign opaque data";
    if (part.as<Reasoning>() != nullptr && part.opaque().maker != rules.maker) return "foreign reasoning";
    if (part.as<Text>() != nullptr && is_blank(part.as<Text>()->text)) return "blank text";
    if (part.as<ToolCall>() != nullptr && message.role() != Role::assistant) return "a call outside a reply";
    if ((part.as<ToolResult>() != nullptr) != (message.role() == Role::tool)) return "a part in the wrong role";
    has_substance = has_substance || (part.as<Reasoning>() == nullptr && part.as<OtherPart>() == nullptr);
  }
  if (!has_substance) return "an empty message";
  if (message.parts().back().as<Reasoning>() != nullptr) return "reasoning that leads nowhere";
  const std::string& maker = message.fields().opaque.maker;
  return maker.empty() || maker == rules.maker ? "" : "foreign opaque data";
}

}  // namespace

std::string broken_rule(const Request& request, const ProviderRules& rules) {
  if (request.messages.empty() || request.messages.back().role() == Role::assistant) return "a wrong last message";
  if (!rules.accepts_leading_assistant && request.messages.front().role() != Role::user) return "a wrong first message";
  std::set<std::string> ids;
  std::deque<std::string> awaited;
  for (const Message& message : request.messages) {
    if (std::string broken = broken_rule(message, rules); !broken.empty()) return broken;
    if (message.role() == Role::tool) {
      if (message.parts().size() != 1 || awaited.empty()) return "a stray result";
      if (message.parts().front().as<ToolResult>()->call_id != awaited.front()) return "a result for another call";
      awaited.pop_front();
    } else if (!awaited.empty()) {
      return "a call without a result";
    }
    for (const Part& part : message.parts()) {
      const auto* call = part.as<ToolCall>();
      if (call == nullptr) continue;
      if (!is_plain_name(call->id, rules.max_call_id) || !ids.insert(call->id).second) return "a bad call id";
      if (!is_plain_name(call->name, 64)) return "a bad tool name";
      awaited.push_back(call->id);
    }
  }
  return awaited.empty() ? "" : "a call without a result";
}

Script says(std::string text, Usage usage) {
  return [text = std::move(text), usage](ModelCall& call) -> Task<Reply> {
    if (!text.empty()) call.stream_text(text);
    co_return Reply{.parts = {Text{text}}, .usage = usage};
  };
}

Script calls(std::vector<std::pair<std::string, std::string>> tools) {
  return [tools = std::move(tools)](ModelCall&) -> Task<Reply> {
    Reply reply{.usage = {.output_tokens = 7}};
    for (const auto& [id, name] : tools) reply.parts.emplace_back(ToolCall{id, name, "{}"});
    co_return reply;
  };
}

Script fails(Errc code, std::string streamed_first) {
  return [code, text = std::move(streamed_first)](ModelCall& call) -> Task<Reply> {
    if (!text.empty()) call.stream_text(text);
    throw Error(code, "scripted failure");
    co_return Reply{};
  };
}

std::string describe(const Message& message) {
  Texts parts;
  for (const Part& part : message.parts()) {
    if (const auto* text = part.as<Text>()) parts.push_back(text->text);
    if (const auto* note = part.as<Note>()) parts.push_back("note " + note->text);
    if (const auto* call = part.as<ToolCall>()) parts.push_back(fmt::format("call {} {}", call->id, call->name));
    if (const auto* result = part.as<ToolResult>()) parts.push_back(result->call_id + '=' + result->text);
    if (part.as<Image>() != nullptr) parts.emplace_back("image");
    if (part.as<Reasoning>() != nullptr) parts.emplace_back("reasoning");
  }
  return fmt::format("{}:{}", to_string(message.role()), fmt::join(parts, "|"));
}

Texts describe(const std::vector<Message>& messages) {
  Texts described;
  for (const Message& message : messages) described.push_back(describe(message));
  return described;
}

Task<> FaultyStore::append(const Append& append) {
  ++appends;
  const Fault fault = fault_for ? fault_for(append) : Fault::none;
  if (fault != Fault::before_writing) co_await real_.append(append);
  if (fault != Fault::none) throw Error(Errc::store_failed, "the disk is full");
}

Task<std::vector<StoredRecord>> FaultyStore::read(const Scope& conversation, RecordRange range) {
  std::vector<StoredRecord> page = co_await real_.read(conversation, range);
  records_read += page.size();
  co_return page;
}

TestBot::TestBot() : memory(make_memory_store()), store(*memory) {
  add_builtin_stores(registry);
  add_builtin_plugins(registry);
  registry.add_provider({.name = "scripted", .create = [this](Environment&, const Model& model, const Options&) {
                           return std::make_unique<ScriptedProvider>(*this, model);
                         }});
  environment.variables["HOME"] = "/nowhere";
}

TestBot::~TestBot() { stop(); }

void TestBot::stop() {
  if (!bot) return;
  environment.run(bot->close());
  bot.reset();
}

void TestBot::plugin(const std::string& name, std::function<void(PluginSetup&)> create) {
  registry.add_plugin({.name = name, .create = std::move(create)});
}

void TestBot::tool(const std::string& name, std::function<Task<std::string>(ToolContext&)> run, bool idempotent) {
  plugin(name, [this, name, run = std::move(run), idempotent](PluginSetup& setup) {
    setup.add_tool(
        {.spec = {name}, .idempotent = idempotent, .run = [this, run](ToolContext& context) -> Task<std::string> {
           tool_runs.push_back(context.call().name + ' ' + context.call_key());
           co_return run ? co_await run(context) : "done";
         }});
  });
}

void TestBot::start(const std::string& yaml) {
  stop();
  yaml_ = yaml;
  store.fault_for = {};
  const std::string whole = yaml.find("models:") == std::string::npos ? yaml + default_models : yaml;
  bot = std::make_unique<BotRuntime>(environment, parse_config(whole, "/nowhere/bot.yaml", registry, environment));
  bot->open(store);
}

void TestBot::die_at_append(std::size_t nth) {
  store.fault_for = [this, fatal = store.appends + nth](const Append&) {
    return store.appends >= fatal ? FaultyStore::Fault::before_writing : FaultyStore::Fault::none;
  };
}

Listener TestBot::listener() {
  shown.clear();
  return {.on_event =
              [this](const Event& event) {
                if (event.kind == Event::Kind::text) shown += event.text;
                if (event.kind == Event::Kind::reset) shown.clear();
              },
          .on_recovered = [this](const Outcome& outcome) { recovered.push_back(outcome); }};
}

Outcome TestBot::send(const std::string& text, std::optional<std::string> id) {
  return environment.run(bot->send({.parts = {Text{text}}, .id = std::move(id)}, listener()));
}

std::shared_ptr<std::optional<Outcome>> TestBot::send_later(const std::string& text, std::optional<std::string> id,
                                                            const std::string& conversation) {
  auto outcome = std::make_shared<std::optional<Outcome>>();
  const auto keep = [](Task<Outcome> turn, std::shared_ptr<std::optional<Outcome>> into) -> Task<> {
    *into = co_await std::move(turn);
  };
  environment.start(
      keep(bot->send({.to = {.conversation = conversation}, .parts = {Text{text}}, .id = std::move(id)}, listener()),
           outcome));
  environment.settle();
  return outcome;
}

CommandReply TestBot::command(const std::string& line) { return environment.run(bot->run_command({.line = line})); }

Texts TestBot::transcript(const std::string& conversation) {
  Texts texts =
      describe(environment.run(read_messages_before(*memory, {"bot", "local", conversation}, last_seq, 100000)));
  std::ranges::reverse(texts);
  return texts;
}

std::vector<Record> TestBot::records() {
  std::vector<Record> all;
  RecordReader reader(*memory, {"bot", "local", "default"});
  while (const StoredRecord* stored = environment.run(reader.next())) all.push_back(decode_record(*stored));
  return all;
}

TurnEnd TestBot::last_end() {
  TurnEnd last;
  for (const Record& record : records()) {
    if (const auto* end = record.as<TurnEnd>()) last = *end;
  }
  return last;
}

}  // namespace confab::testing
