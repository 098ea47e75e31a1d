#include "turn/runtime.hpp"

#include "commands/commands.hpp"
#include "transcript/keys.hpp"
#include "turn/bot_core.hpp"
#include "turn/contexts.hpp"
#include "turn/intake.hpp"
#include "turn/parking.hpp"
#include "turn/retention.hpp"

namespace confab {

BotRuntime::BotRuntime(Environment& environment, Config config)
    : core_(std::make_unique<BotCore>(environment, std::move(config))) {}
BotRuntime::~BotRuntime() = default;

Task<> BotRuntime::open() {
  core_->owned_store = co_await config().store->open(config().store_setup(core_->environment, Access::write));
  open(*core_->owned_store);
}

void BotRuntime::open(Store& store) {
  core_->store = &store;
  core_->conversations.emplace(core_->environment, store, core_->assembly.horizon);
  if (config().retention) core_->retention = std::make_shared<Retention>(*core_);
}

Task<> BotRuntime::close() {
  if (!core_->conversations) co_return;
  if (core_->retention) co_await core_->retention->close();
  co_await core_->conversations->close();
  co_await core_->background.join();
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
  // Background work may have used some again.
  co_await core_->conversations->close();
  core_->conversations.reset();
  co_await core_->limit_finder.close();
  for (const Model& model : core_->assembly.listed_models) co_await core_->assembly.model(model.name).provider->close();
  if (core_->owned_store) co_await core_->owned_store->close();
}

Task<Outcome> BotRuntime::send(Prompt prompt, Listener listener) {
  return take_message(*core_, std::move(prompt), std::move(listener));
}

Task<std::optional<Outcome>> BotRuntime::resume(Address address, Listener listener) {
  co_return co_await finish_open_turn(*core_, scope_of(*core_, address), std::move(listener));
}

Task<> BotRuntime::resume_all(std::function<void(const Outcome&)> on_outcome) {
  const Scope everyone{.bot = config().name};
  KeyRange unread{.prefix = keys::open_prefix, .limit = 64};
  while (!core_->shutdown.requested()) {
    const std::vector<StateEntry> page = co_await store().list_state(everyone, unread);
    if (page.empty()) break;
    TaskGroup turns(core_->environment);
    for (const StateEntry& marker : page) {
      turns.spawn([&]() -> Task<> {
        const Scope conversation = keys::open_conversation(everyone.bot, marker.key);
        if (co_await store().holder(conversation, {})) co_return;
        const auto outcome = co_await finish_open_turn(*core_, conversation, {});
        if (outcome) on_outcome(*outcome);
      });
    }
    co_await turns.join();
    unread.after = page.back().key;
  }
}

Task<std::optional<Outcome>> BotRuntime::parked(Address address) {
  co_return co_await find_parked_turn(*core_, scope_of(*core_, address));
}

Task<std::optional<Outcome>> BotRuntime::proceed(Address address, Continuation continuation, Listener listener) {
  return proceed_with_parked_turn(*core_, std::move(address), std::move(continuation), std::move(listener));
}

Task<std::optional<Outcome>> BotRuntime::dismiss(Address address) {
  co_return co_await dismiss_parked_turn(*core_, scope_of(*core_, address));
}

bool BotRuntime::cancel(const Address& address) {
  const Conversation* conversation =
      core_->conversations ? core_->conversations->find({config().name, address.owner, address.conversation}) : nullptr;
  if (conversation == nullptr || !conversation->running) return false;
  conversation->running->request();
  return true;
}

void BotRuntime::cancel_all() {
  core_->shutdown.request();
  if (!core_->conversations) return;
  core_->conversations->for_each([](const Conversation& conversation) {
    if (conversation.running) conversation.running->request();
  });
}

std::vector<const Command*> BotRuntime::commands() const {
  std::vector<const Command*> commands;
  commands.reserve(core_->assembly.commands.size());
  for (const Owned<Command>& command : core_->assembly.commands) commands.push_back(&command.value);
  return commands;
}

Task<CommandReply> BotRuntime::run_command(CommandLine command) {
  try {
    co_return co_await dispatch_command(*core_, std::move(command));
  } catch (...) {
    throw core_->presentable(Error::from(std::current_exception()));
  }
}

const Config& BotRuntime::config() const { return core_->config; }
Store& BotRuntime::store() { return *core_->store; }

}  // namespace confab
