#include "engine/hooks/contexts.hpp"

#include "base/scope_exit.hpp"
#include "engine/hooks/snapshot.hpp"
#include "engine/window/waiting.hpp"
#include "log/conversations/end_users.hpp"

namespace confab {
namespace {

/// Whether the turn had been parked for this call of its last reply when the conversation's revision was `revision`.
bool was_awaited_at(TurnRecords turn, const ToolCall& call, Seq revision) {
  const Seq reply = last_reply_of(turn)->seq();
  return std::ranges::any_of(turn, [&](const Record& record) {
    const auto* parked = record.as<Parked>();
    return parked != nullptr && record.seq > reply && record.seq <= revision &&
           std::ranges::count(parked->calls, call.id, &Parked::Call::id) > 0;
  });
}

class Invocation : public ContextOf<CommandContext> {
 public:
  Invocation(BotCore& bot, const ReadyPlugin& owner, const CommandLine& typed, std::string_view argument)
      : ContextOf(bot, owner),
        conversation_(bot.scope_of(typed.to)),
        user_(bot.config.user(typed.author.empty() ? typed.to.owner : typed.author)),
        argument_(argument),
        is_local_(typed.is_local),
        is_from_desk_(typed.is_from_desk),
        shown_(typed.shown),
        seen_turn_(typed.seen_turn) {}

  [[nodiscard]] const Scope& conversation() const override { return conversation_; }
  [[nodiscard]] const User& user() const override { return user_; }
  [[nodiscard]] std::string end_user() const override { return has_several_end_users() ? "" : end_user_; }
  [[nodiscard]] bool has_several_end_users() const override { return end_user_ == several_end_users; }
  [[nodiscard]] const std::string& argument() const override { return argument_; }
  [[nodiscard]] bool is_local() const override { return is_local_; }
  [[nodiscard]] bool is_from_desk() const override { return is_from_desk_; }
  [[nodiscard]] std::optional<std::uint64_t> seen_turn() const override { return seen_turn_; }

  Task<std::unique_ptr<Snapshot>> snapshot() override {
    Hold lease = bot().hold(conversation_);
    co_await lease.load();
    auto taken = take_snapshot(bot(), *lease, bot().usual_model(lease->window()).first, plugin(), watch_history_read());
    taken->leave_out(co_await read_forgettings(*bot().store, conversation_));
    co_return taken;
  }

  Task<std::vector<AwaitedCall>> awaited_calls() override {
    Hold lease = bot().hold(conversation_);
    co_await lease.load();
    const std::vector<Record>& turn = lease->window().open_turn;
    std::vector<AwaitedCall> calls = confab::awaited_calls(conversation_, turn);
    for (AwaitedCall& one : calls)
      one.was_shown = shown_ ? std::ranges::count(*shown_, one.key) > 0 : was_awaited_at(turn, one.call, arrived_at_);
    co_return calls;
  }

  /// Call it before waiting for anything else: a call that is made from now on cannot have been seen.
  Task<> note_arrival() {
    if (!shown_) arrived_at_ = co_await bot().store->revision(conversation_);
    origin_ = co_await Origin::latest(environment(), *bot().store, conversation_);
    end_user_ = co_await end_user_of(*bot().store, conversation_);
  }

  [[nodiscard]] Origin origin() const override { return origin_ ? *origin_ : ContextOf::origin(); }

  void count_as_admin() { user_.admin = true; }

  CommandReply reply;

 private:
  Scope conversation_;
  User user_;
  std::string end_user_;
  std::string argument_;
  bool is_local_;
  bool is_from_desk_;
  std::optional<std::vector<std::string>> shown_;
  std::optional<std::uint64_t> seen_turn_;
  Seq arrived_at_ = 0;
  std::optional<Origin> origin_;
};

}  // namespace

Task<CommandReply> invoke_command(BotCore& bot, const Owned<Command>& command, CommandLine typed, std::string argument,
                                  bool as_admin) {
  const auto context = std::make_shared<Invocation>(bot, *command.plugin, typed, argument);
  if (as_admin) context->count_as_admin();
  // What is written after an /undo must not join the turn that it is to take back.
  std::optional<Conversations::Lease> busy;
  std::optional<InLine> place;
  if (const Conversation* found = bot.conversations->find(context->conversation());
      found != nullptr && (found->running || !found->waiting.empty()))
    place.emplace(*busy.emplace(*bot.conversations, context->conversation()));
  // It may undo a turn or forget a fact, even if it then fails.
  const ScopeExit update([&] { update_vectors(bot, context->conversation(), context->user()); });
  // Built-in commands write to the store, which a deadline must not cut in half.
  if (command.plugin->index == 0) co_return co_await command.value.run(*context);
  co_await context->note_arrival();
  const auto code = [&command, context]() -> Task<> { context->reply = co_await command.value.run(*context); };
  const std::string where = '/' + command.value.name;
  const Span span = context->span = bot.span_in(typed.trace, "command", where);
  Task<> run = run_plugin_code(bot, *command.plugin, where, code, &bot.shutdown, command.value.timeout);
  const std::optional<Error> failure = co_await attempt(in_hook_span(*context, *command.plugin, where, std::move(run)));
  span.end(failure);
  if (failure) throw Error(*failure);
  context->reply.text = bot.environment.redact_content(std::move(context->reply.text));
  co_return std::move(context->reply);
}

}  // namespace confab
