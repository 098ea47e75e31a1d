#include "unit/test_bot.hpp"

#include <doctest/doctest.h>

#include <set>

#include "base/strings.hpp"
#include "log/transcript/reader.hpp"

namespace confab::testing {
namespace {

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

Task<> FaultyStore::append(const Append& append) {
  ++appends;
  const Fault fault = fault_for ? fault_for(append) : Fault::none;
  if (fault != Fault::before_writing) co_await real_.append(append);
  if (fault != Fault::none) throw Error(Errc::store_failed, "the disk is full");
}

Task<std::vector<StoredRecord>> FaultyStore::read(const Scope& conversation, RecordRange range) {
  if (failing_reads > 0) {
    --failing_reads;
    throw Error(Errc::store_failed, "the connection was lost");
  }
  std::vector<StoredRecord> page = co_await real_.read(conversation, range);
  records_read += page.size();
  co_return page;
}

TestBot::TestBot() : ScriptedBot("/nowhere/bot.yaml"), store(*memory) {}

TestBot::~TestBot() { stop(); }

Store& TestBot::store_for_start() {
  store.fault_for = {};
  return store;
}

void TestBot::inspect(const Request& request, const ProviderRules& rules) { CHECK(broken_rule(request, rules) == ""); }

void TestBot::tool(const std::string& name, std::function<Task<std::string>(ToolContext&)> run, bool idempotent) {
  plugin(name, [this, name, run = std::move(run), idempotent](PluginSetup& setup) {
    setup.add_tool(
        {.spec = {name}, .idempotent = idempotent, .run = [this, run](ToolContext& context) -> Task<std::string> {
           tool_runs.push_back(context.call().name + ' ' + context.call_key());
           co_return run ? co_await run(context) : "done";
         }});
  });
}

void TestBot::die_at_append(std::size_t nth) {
  store.fault_for = [this, fatal = store.appends + nth](const Append&) {
    return store.appends >= fatal ? FaultyStore::Fault::before_writing : FaultyStore::Fault::none;
  };
}

std::shared_ptr<std::optional<Outcome>> TestBot::send_later(const std::string& text, std::optional<std::string> id,
                                                            const std::string& conversation) {
  auto outcome = std::make_shared<std::optional<Outcome>>();
  const auto keep = [](Task<Outcome> turn, std::shared_ptr<std::optional<Outcome>> into) -> Task<> {
    *into = co_await std::move(turn);
  };
  environment.start(
      keep(bot->door(this_program)
               .send({.to = {.conversation = conversation}, .parts = {Text{text}}, .id = std::move(id)}, listener()),
           outcome));
  environment.settle();
  return outcome;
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
