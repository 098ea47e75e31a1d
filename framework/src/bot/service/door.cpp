#include "bot/service/door.hpp"

#include "bot/commands/commands.hpp"
#include "bot/service/service.hpp"
#include "bot/service/upkeep.hpp"
#include "engine/assembly/vaults.hpp"
#include "log/transcript/reader.hpp"

namespace confab {

/// Keeps that version of the bot open until the work is done, even if the door goes first.
template <class T>
static Task<T> pinned([[maybe_unused]] std::shared_ptr<Engine> engine, Task<T> work) {
  co_return co_await std::move(work);
}

static void refuse_visitor(const Caller& caller) {
  if (caller.trust == Caller::Trust::visitor) throw Error(Refusal::permission, "a visitor can only send messages");
}

Door::Door(BotService& service, std::shared_ptr<Engine> engine, Caller caller)
    : History(engine->environment(), engine->config(), engine->store(), std::move(caller)),
      service_(service),
      engine_(std::move(engine)) {}

void Door::vouch(const Address& to, std::string& author) const {
  allow_all({{config().name, to.owner}});
  if (caller().trust != Caller::Trust::program) author = caller().oversees ? caller().user : "";
}

Task<std::optional<Nearness>> Door::nearness(const std::vector<Scope>& scopes, const std::string& query) const {
  return pinned(engine_, engine_->nearness(caller().user, scopes, query));
}

Task<Outcome> Door::send(Prompt prompt, Listener listener) const {
  refuse_overseer("send a message");
  vouch(prompt.to, prompt.author);
  if (listener.trace.traceparent.empty()) listener.trace = caller().trace;
  return pinned(engine_, engine_->send(std::move(prompt), std::move(listener)));
}

Task<std::optional<Outcome>> Door::resume(const Address& address, Listener listener) const {
  if (listener.trace.traceparent.empty()) listener.trace = caller().trace;
  return pinned(engine_, engine_->resume(scope_of(address), std::move(listener)));
}

Task<std::optional<Outcome>> Door::parked(const Address& address) const {
  return pinned(engine_, engine_->parked(scope_of(address)));
}

Task<std::optional<Outcome>> Door::proceed(Address address, std::vector<ToolResult> results, Listener listener) const {
  allow_all({{config().name, address.owner}});
  refuse_visitor(caller());
  if (listener.trace.traceparent.empty()) listener.trace = caller().trace;
  return pinned(engine_, engine_->proceed(std::move(address), std::move(results), std::move(listener)));
}

Task<std::optional<Outcome>> Door::dismiss(const Address& address, Seq begun_by) const {
  return pinned(engine_, engine_->dismiss(scope_of(address), begun_by));
}

void Door::detach(std::function<Task<>()> work) const { service_.detached_.start_now(std::move(work)); }

std::vector<const Command*> Door::commands() const {
  std::vector<const Command*> usable;
  if (caller().trust == Caller::Trust::visitor) return usable;
  for (const Owned<Command>& command : engine_->assembly().commands) {
    if (may_use(command.value, caller().trust == Caller::Trust::program, caller().is_admin(config())))
      usable.push_back(&command.value);
  }
  return usable;
}

Task<CommandReply> Door::run_command(CommandLine line) const {
  try {
    refuse_visitor(caller());
    vouch(line.to, line.author);
    line.is_from_desk = caller().oversees.has_value();
    if (line.trace.traceparent.empty()) line.trace = caller().trace;
    // Even at this machine, a browser is no terminal: it gets no command that reads files.
    line.is_local = line.is_local && caller().trust == Caller::Trust::program;
    co_return co_await dispatch_command(*engine_, std::move(line), caller().trust == Caller::Trust::admin);
  } catch (...) {
    throw engine_->presentable(Error::from(std::current_exception()));
  }
}

Task<std::optional<Outcome>> Door::follow_up(CommandReply reply, Prompt prompt, Listener listener,
                                             std::function<Task<>(std::optional<Outcome>)> between) const {
  prompt.to.conversation = reply.switch_to.value_or(prompt.to.conversation);
  std::optional<Outcome> outcome;
  if (reply.proceed) outcome = co_await proceed(prompt.to, {}, listener);
  if (reply.send.empty()) co_return outcome;
  if (reply.proceed && between) co_await between(std::move(outcome));
  prompt.parts.insert(prompt.parts.begin(), std::make_move_iterator(reply.send.begin()),
                      std::make_move_iterator(reply.send.end()));
  co_return co_await send(std::move(prompt), std::move(listener));
}

std::shared_ptr<Progress> Door::running_turn(const Scope& conversation) const {
  const Conversation* in_use = service_.conversations_->find(allowed(conversation));
  return in_use != nullptr ? in_use->progress : nullptr;
}

Task<Whereabouts> Door::locate_turn(Scope conversation) const {
  Store& store = engine_->store();
  const bool is_open = running_turn(conversation) || co_await has_open_turn(store, conversation);
  Whereabouts where{is_open, running_turn(conversation)};
  if (!is_open || where.here) co_return where;
  const std::optional<std::string> url = co_await holder(conversation);
  if (!url && service_.upkeep_) service_.upkeep_->take_over(conversation);
  if (url != "" && url != service_.serving_.node_url) where.elsewhere = url;
  co_return where;
}

Task<std::optional<std::string>> Door::holder(Scope conversation) const {
  co_return co_await engine_->store().holder(allowed(std::move(conversation)), {});
}

const std::string& Door::unstored_prefix() const { return service_.serving_.unstored_prefix; }

Task<> Door::scrub_soon() const { return service_.upkeep_->request_scrub(); }

Task<> Door::scrub() const { return service_.upkeep_ ? scrub_soon() : History::scrub(); }

Task<std::uint64_t> Door::fork(Scope source, Scope target, std::optional<std::uint64_t> turn) const {
  refuse_overseer("fork a conversation");
  allow_all({source, target});
  return pinned(engine_, engine_->fork(std::move(source), std::move(target), turn));
}

Task<Deletion> Door::erase(Erasure erasure, OnErased report) const {
  allow(erasure);
  if (!erasure.dry_run && erasure.takes_all_of_selection())
    co_await erase_vaults(environment(), config(), erasure.selection);
  const bool scrubs_later = service_.upkeep_ && std::exchange(erasure.scrub, false);
  // In case of a crash before the scrub is asked for.
  if (scrubs_later) co_await note_scrub_due(environment(), engine_->store(), config().name);
  Deletion deletion = co_await engine_->erase(std::move(erasure), std::move(report));
  if (scrubs_later) co_await scrub_soon();
  co_return deletion;
}

Task<RemoteErasure> Door::finish_erasing(Scope within) const {
  return engine_->finish_erasing(allowed(std::move(within)));
}

}  // namespace confab
