#include "bot/replay/stage.hpp"

#include <algorithm>
#include <array>

#include "base/scope_exit.hpp"
#include "bot/replay/totals.hpp"
#include "log/transcript/reader.hpp"

namespace confab::replay {
namespace {

Config offline(Config config, const std::string& name) {
  config.name = name;
  config.embeddings.reset();
  config.transcription.reset();
  return config;
}

/// Its estimate is about `tokens` above that of one with no description, as dense in tokens as JSON is.
Tool unlisted_tools(std::int64_t tokens) {
  Tool tool{.spec = {.name = std::string(unlisted_tools_name)}};
  for (std::int64_t count = 0; count < tokens; count += 2) tool.spec.description += "name,";
  return tool;
}

}  // namespace

bool keeps_to_conversation(const PluginConfig& entry) {
  constexpr std::array names{"approvals", "budget",    "clock",        "command",   "handoff",  "http",
                             "knowledge", "mcp",       "record_tools", "reminders", "rollback", "route",
                             "schedule",  "summarize", "trim",         "visitors"};
  return std::ranges::find(names, entry.type->name) != names.end();
}

Stage::Stage(Environment& environment, Store& real, const Plan& plan, const Config& config, Evidence& evidence)
    : plan_(plan),
      evidence_(evidence),
      environment_(environment),
      counter_(evidence, plan.before, config),
      props_{environment_, real, evidence, counter_, plan.summary_tokens},
      rehearsal_(environment_, offline(config, plan.before.name), stand_ins()),
      engine_(rehearsal_.engine()) {}

Script& Stage::script() const {
  if (script_ == nullptr) throw Error(Errc::refused, "a replay asks no model and runs no tool between turns");
  return *script_;
}

StandIns Stage::stand_ins() {
  const auto drop = [this]<class Finder>(const std::string& /*source*/, const Finder& /*real*/) {
    has_unlisted_tools_ = true;
    return Finder();
  };
  const auto add_hooks = [this](PluginSetup& setup) {
    setup.before_send([this](BeforeSend& context) -> Task<> { co_return script().end_if_a_tool_did(context); });
    setup.before_tool([this](BeforeTool& context) -> Task<> { co_return script().settle(context); });
    setup.add_turn_tool_finder([this](TurnContext&) -> Task<std::vector<Tool>> { co_return missing_tools(); });
  };
  return {.model = [this](const Model& model, ModelCall& call, Provider&) -> Task<Reply> {
            co_return script().answer(model, call);
          },
          .tool = [this](ToolContext& context, const std::string&, const Tool&) { return script().run_tool(context); },
          .tool_finder = drop,
          .turn_tool_finder = drop,
          .plugin = add_hooks};
}

/// A recorded call gets its recorded result, even if this file has no such tool.
std::vector<Tool> Stage::missing_tools() {
  const RecordedTurn& turn = script().turn();
  std::vector<Tool> tools;
  if (has_unlisted_tools_) tools.push_back(unlisted_tools(evidence_.unlisted_tool_tokens));
  const auto is_known = [&](const std::string& name) {
    return engine_.assembly().tools.find(name) != nullptr ||
           std::ranges::any_of(tools, [&name](const Tool& tool) { return tool.spec.name == name; }) ||
           (turn.settings && std::ranges::count(turn.settings->tools, name, &ToolSpec::name) > 0);
  };
  for (const RecordedReply& reply : turn.replies) {
    for (const Part& part : reply.message.parts()) {
      const auto* call = part.as<ToolCall>();
      if (call == nullptr || !is_plain_name(call->name, 64) || is_known(call->name)) continue;
      tools.push_back({.spec = {.name = call->name, .description = std::string(recorded_tool_description)}});
      if (!has_unlisted_tools_ && evidence_.doubts.unknown_tools.size() < 10)
        evidence_.doubts.unknown_tools.insert(call->name);
    }
  }
  return tools;
}

Task<> Stage::open() {
  scratch_ = plan_.make_scratch();
  // A turn that can be followed keeps its records, which saves reading them back.
  rehearsal_.bot().open(*scratch_, {.on_turn = [](const Outcome&) {}});
  history_ = std::make_unique<ScratchHistory>(engine_, props_.store);
  co_await rehearsal_.bot().models().find_limits();
  // Else the first turns would go without the documents that are still being read.
  co_await rehearsal_.bot().index_all([](std::string_view, std::uint64_t) {});
}

Task<> Stage::close() { return rehearsal_.bot().close(); }

/// Where a file leaves a model's window to its service, the record has what the service said.
void Stage::adopt_recorded_windows(const RecordedTurn& turn) {
  if (turn.end && turn.end->fill) {
    for (const ModelConfig& entry : plan_.before.models) {
      if (entry.model.name == turn.end->model) evidence_.windows[entry.model.id] = turn.end->fill->window;
    }
  }
  Roster& models = rehearsal_.bot().models();
  for (const ModelConfig& entry : engine_.config().models) {
    const auto recorded = evidence_.windows.find(entry.model.id);
    if (entry.context_is_guessed && recorded != evidence_.windows.end() && recorded->second > 0 &&
        recorded->second != models.get(entry.model.name).model.max_context)
      models.set_limits(entry, {.max_context = recorded->second});
  }
}

Task<> Stage::prepare_memories(const RecordedTurn& turn, const Window& window) {
  const std::string& author = turn.opening.front().fields().author;
  const std::string named = turn.settings ? end_user_named(turn.settings->end_user) : "";
  const std::string end_user = window.checkpoint.end_user.value_or(named);
  for (const PluginConfig& entry : engine_.config().plugins) {
    if (keeps_to_conversation(entry) || entry.type->name == "rehearsal") continue;
    co_await history_->index_context();
    co_await history_->bring_facts(engine_.config().user(author.empty() ? turn.conversation.owner : author).name,
                                   entry.type->name + (end_user.empty() ? "" : '/' + end_user), turn.time());
  }
}

Task<> Stage::run_turn(const RecordedTurn& turn, Script& script) {
  const Scope& scope = turn.conversation;
  std::shared_ptr<Progress> progress;
  Outcome outcome;
  co_await engine_.prepare(scope, [&](const Engine::Held& held) -> Task<> {
    if (!held->window().open_turn.empty()) co_await engine_.dismiss_turn(held, "a new message came first");
    co_await prepare_memories(turn, held->window());
    history_->note_start(turn, held->window().revision + 1);
    const auto follow = [&](std::uint64_t /*number*/, Seq /*start*/) { progress = held->progress; };
    Commit opening = opening_of(turn);
    // The record has a model answering here, and no operator would come to end a pause that it does not have.
    if (const auto& pause = held->window().checkpoint.pause) opening.add(HandoffMark{Handoff::ended, pause->since});
    outcome = co_await engine_.run_turn(held, std::move(opening), {.on_opened = follow});
  });
  while (outcome.status == Status::awaiting_approval) {
    std::vector<ToolResult> results;
    for (const AwaitedCall& awaited : outcome.awaiting) {
      if (std::optional<ToolResult> result = script.result_of(awaited.call)) results.push_back(std::move(*result));
    }
    std::optional<Outcome> next;
    if (results.size() == outcome.awaiting.size())
      next = co_await engine_.proceed({scope.owner, scope.conversation}, std::move(results), {});
    outcome = next.value_or(Outcome());
    if (outcome.status == Status::failed) co_await engine_.dismiss(scope, last_seq);
  }
  if (outcome.error && outcome.error->code() == Errc::store_failed) throw Error(*outcome.error);
  co_await rehearsal_.settle();
  co_await add_up(turn, *progress);
}

Task<> Stage::add_up(const RecordedTurn& turn, const Progress& first_part) {
  const std::string& author = turn.opening.front().fields().author;
  const std::string user = engine_.config().user(author.empty() ? turn.conversation.owner : author).name;
  const auto add = [&](const Record& record) {
    add_record(record, turn, user, totals_);
    if (const auto* end = record.as<TurnEnd>()) latest_choice_ = choice_in(*end);
  };
  std::ranges::for_each(first_part.records, add);
  if (co_await scratch_->revision(turn.conversation) == first_part.latest) co_return;
  RecordReader rest(*scratch_, turn.conversation, {.from = first_part.latest + 1});
  while (const StoredRecord* stored = co_await rest.next()) add(decode_record(*stored));
}

Task<> Stage::play(const RecordedTurn& turn, Script::Watcher watch) {
  environment_.set_time(turn.time());
  co_await history_->bring_belongings(turn);
  if (turn.use == RecordedTurn::Use::context) co_await history_->copy_as_it_is(turn);
  if (turn.use == RecordedTurn::Use::given) co_await history_->copy_messages(turn);
  if (turn.use == RecordedTurn::Use::replayed) {
    adopt_recorded_windows(turn);
    Script script(props_, turn, std::move(watch));
    script_ = &script;
    const ScopeExit over([this] { script_ = nullptr; });
    co_await run_turn(turn, script);
    totals_.repeated_tokens += script.repeated_tokens();
    if (script.has_made_up_summary()) with_made_up_summaries_.insert(turn.conversation);
  }
  co_await history_->apply_sequel(turn);
  if (!turn.is_last) co_return;
  history_->forget(turn.conversation);
  engine_.forget_if_idle(turn.conversation);
  counter_.forget(turn.conversation);
  with_made_up_summaries_.erase(turn.conversation);
}

}  // namespace confab::replay
