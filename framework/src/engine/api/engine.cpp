#include "engine/api/engine.hpp"

#include <fmt/format.h>
#include <functional>
#include <utility>

#include "engine/collections/collections.hpp"
#include "engine/core/bot_core.hpp"
#include "engine/files/send_file.hpp"
#include "engine/files/take_in.hpp"
#include "engine/files/transcriber.hpp"
#include "engine/history/live.hpp"
#include "engine/history/retention.hpp"
#include "engine/hooks/contexts.hpp"
#include "engine/hooks/documents.hpp"
#include "engine/hooks/file_tools.hpp"
#include "engine/hooks/person_context.hpp"
#include "engine/intake/intake.hpp"
#include "engine/meaning/meanings.hpp"
#include "engine/turn/turn.hpp"
#include "io/tracing/exporter.hpp"
#include "log/conversations/file_scopes.hpp"

namespace confab {

namespace {

void start_tracing(BotCore& bot, const TracingSettings& settings) try {
  const auto exporter =
      std::make_shared<Exporter>(bot.environment, settings.policy, settings.request, settings.resource);
  bot.assembly.checkups.push_back({"tracing", [exporter] { return exporter->check(); }});
  bot.tracer = exporter;
} catch (const Error& error) {
  throw Error(Errc::invalid_config, fmt::format("cannot use the address or headers for `tracing`: {}", error.what()));
}

}  // namespace

Engine::Engine(Environment& environment, Config config,
               const std::function<std::vector<Command>(Engine&)>& builtin_commands)
    : core_(std::make_unique<BotCore>(environment, std::move(config), builtin_commands(*this))) {
  BotCore& bot = *core_;
  bot.assembly.tools.add_builtin(send_file_tool(bot));
  bot.assembly.tools.add_builtin(read_file_tool(bot));
  if (bot.config.tracing) start_tracing(bot, *bot.config.tracing);
  if (bot.config.transcription) {
    bot.transcriber = std::make_shared<Transcriber>(bot, *bot.config.transcription);
    bot.assembly.checkups.push_back({"transcription", [&bot] { return bot.transcriber->check(); }});
  }
  if (!bot.config.embeddings) return;
  bot.meanings = std::make_shared<Meanings>(bot, *bot.config.embeddings, std::bind_front(guards_for, std::ref(bot)));
  bot.assembly.checkups.push_back({"embeddings", [&bot] { return bot.meanings->check(); }});
}

Engine::~Engine() = default;

void Engine::open(Store& store, Conversations& conversations, std::string unstored_prefix,
                  std::function<void(const std::shared_ptr<Progress>&)> watch) {
  core_->store = &store;
  core_->conversations = &conversations;
  core_->unstored_prefix = std::move(unstored_prefix);
  core_->watch = std::move(watch);
  BotCore& bot = *core_;
  const auto forget_vectors = [&bot](const Scope& erased) {
    if (bot.meanings) bot.meanings->note_erased(erased);
  };
  const auto is_embedding = [&bot] { return bot.meanings && bot.meanings->backfill().is_at_work(); };
  bot.assembly.collections->open({bot.environment, store, std::bind_front(index_collection, std::ref(bot)),
                                  std::bind_front(embed_collection_soon, std::ref(bot)), is_embedding, forget_vectors});
  if (config().retention) core_->retention = std::make_shared<Retention>(*core_);
}

Task<> Engine::close() {
  if (core_->store == nullptr) co_return;
  if (core_->retention) co_await core_->retention->close();
  co_await core_->background.join();
  core_->assembly.collections->stop();
  if (core_->meanings) co_await core_->meanings->backfill().close();
  co_await core_->supervisor.join();
  // A call that was cancelled may have left work behind as it ended.
  co_await core_->background.join();
  for (const auto& close : core_->assembly.on_close) {
    const auto failure = co_await attempt(run_plugin_code(*core_, *close.plugin, "on_close", close.value, nullptr));
    if (failure) core_->environment.log(LogLevel::warning, failure->what());
  }
  core_->assembly.plugin_tasks.cancel_all();
  co_await core_->assembly.plugin_tasks.join();
  co_await core_->supervisor.join();
  co_await core_->assembly.collections->close();
  co_await core_->backlog.close();
  if (core_->meanings) co_await core_->meanings->close();
  co_await core_->assembly.models.close();
  if (core_->tracer) co_await core_->tracer->close();
}

Task<> Engine::settle() { return core_->background.join(); }

Task<Outcome> Engine::send(Prompt prompt, Listener listener) {
  core_->assembly.collections->tidy();
  return take_message(*core_, std::move(prompt), std::move(listener));
}

Task<std::optional<Outcome>> Engine::resume(Scope conversation, Listener listener) {
  return finish_open_turn(*core_, std::move(conversation), std::move(listener));
}

Task<std::optional<Outcome>> Engine::parked(Scope conversation) {
  return find_parked_turn(*core_, std::move(conversation));
}

Task<std::optional<Outcome>> Engine::proceed(Address address, std::vector<ToolResult> results, Listener listener) {
  return proceed_with_parked_turn(*core_, std::move(address), std::move(results), std::move(listener));
}

Task<std::optional<Outcome>> Engine::dismiss(Scope conversation, Seq begun_by) {
  return dismiss_parked_turn(*core_, std::move(conversation), begun_by);
}

Task<CommandReply> Engine::run_command(const Owned<Command>& command, CommandLine typed, std::string argument,
                                       bool as_admin) {
  return invoke_command(*core_, command, std::move(typed), std::move(argument), as_admin);
}

Task<> Engine::run_for_person(const ReadyPlugin& plugin, std::string user, std::function<Task<>(Context&)> code) {
  return invoke_for_person(*core_, plugin, std::move(user), std::move(code));
}

void Engine::note_changed_facts(const std::string& user) {
  update_vectors(*core_, {.bot = config().name, .owner = user}, config().user(user));
}

Task<> Engine::take_in_files(Held conversation, Commit& commit, std::string user) {
  co_await confab::take_in_files(*core_, *conversation, commit, std::move(user));
}

Task<std::uint64_t> Engine::fork(Scope source, Scope target, std::optional<std::uint64_t> turn) {
  return fork_live(*core_, std::move(source), std::move(target), turn);
}

Task<Deletion> Engine::erase(Erasure erasure, OnErased report) {
  return delete_live(*core_, std::move(erasure), [this, report = std::move(report)](const ErasedConversation& erased) {
    if (core_->meanings) core_->meanings->note_erased(erased.scope);
    if (report) report(erased);
  });
}

Task<RemoteErasure> Engine::finish_erasing(Scope within) { return finish_deletions(*core_, std::move(within)); }

Task<Reply> Engine::ask_model(const ReadyModel& ready, Request request) {
  BotCore& bot = *core_;
  const Scope spender = bot.scope_of({});
  std::vector<Call> billed;
  CallPlan plan{ready, {ready.model, ready.provider->rules(), request.messages.front(), ready.model.room()}};
  plan.admit = guards_for(bot, spender, bot.config.user(spender.owner), ready.model);
  plan.on_billed = [&billed](Call call) { billed.push_back(std::move(call)); };
  Reply reply;
  const auto call = [&]() -> Task<> {
    reply = (co_await call_model(bot.environment, bot.supervisor, request, std::move(plan))).reply;
  };
  const std::optional<Error> error = co_await attempt(call());
  co_await add_to_tally(bot, spender, billed);
  if (error) throw Error(*error);
  co_return reply;
}

Task<std::optional<Nearness>> Engine::nearness(std::string user, std::vector<Scope> within, std::string query) {
  const std::shared_ptr<Meanings>& meanings = core_->meanings;
  if (!meanings) co_return std::nullopt;
  co_return co_await meanings->nearness(within, std::nullopt, query, meanings->payer_for(user),
                                        [](const std::string&) {});
}

void Engine::keep_indexing() {
  core_->assembly.collections->watch();
  if (core_->meanings) core_->meanings->backfill().take_on_all();
}

Task<std::uint64_t> Engine::index_all(OnProgress progress) {
  co_await core_->assembly.collections->read_all(progress);
  if (SearchIndex* index = store().search_index()) {
    const Scope everyone{.bot = config().name};
    std::uint64_t count = 0;
    ScopeReader scopes(store(), everyone);
    for (std::string owner; const std::optional<Scope> scope = co_await scopes.next();) {
      if (scope->conversation.empty()) continue;
      if (std::exchange(owner, scope->owner) != scope->owner) co_await catch_up(store(), *index, {everyone.bot, owner});
      if (!is_file_scope(*scope)) progress("conversations indexed", ++count);
    }
  }
  if (!core_->meanings) co_return 0;
  co_return co_await core_->meanings->backfill().finish_all(progress);
}

void Engine::hand_over(Engine& successor) {
  core_->assembly.collections->stop();
  if (core_->meanings) core_->meanings->hand_over(successor.core_->meanings);
}

Task<> Engine::prepare(Scope conversation, std::function<Task<>(const Held&)> work) {
  return hold_conversation(*core_, std::move(conversation), std::move(work));
}

Task<Outcome> Engine::run_turn(Held conversation, Commit opening, Listener listener) {
  return confab::run_turn(*core_, std::move(conversation), std::move(opening), std::move(listener));
}

Task<Outcome> Engine::dismiss_turn(Held conversation, std::string why) {
  return confab::dismiss_turn(*core_, std::move(conversation), std::move(why));
}

void Engine::shut_down() {
  core_->shutdown.request();
  core_->assembly.collections->stop();
  if (core_->meanings) core_->meanings->backfill().stop();
}

Hold Engine::hold(const Scope& conversation) { return core_->hold(conversation); }
void Engine::forget_if_idle(const Scope& conversation) { core_->conversations->forget_if_idle(conversation); }
Environment& Engine::environment() const { return core_->environment; }
const Config& Engine::config() const { return core_->config; }
Store& Engine::store() const { return *core_->store; }
Assembly& Engine::assembly() const { return core_->assembly; }
const Model& Engine::usual_model(const Window& window) const { return core_->usual_model(window).first.model; }
Error Engine::presentable(const Error& error) const { return core_->presentable(error); }
bool Engine::is_shut_down() const { return core_->shutdown.requested(); }

}  // namespace confab
