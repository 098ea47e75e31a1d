#pragma once

#include <confab/facts.hpp>
#include <confab/plugin.hpp>
#include <confab/search.hpp>

#include "engine/core/advances.hpp"
#include "engine/core/bot_core.hpp"
#include "engine/hooks/archive.hpp"
#include "engine/hooks/documents.hpp"
#include "engine/hooks/history_read.hpp"
#include "engine/hooks/json_calls.hpp"
#include "engine/hooks/meaning.hpp"
#include "engine/hooks/own_documents.hpp"
#include "engine/hooks/turn_state.hpp"
#include "log/conversations/origin.hpp"
#include "log/files/bytes.hpp"
#include "log/quotes/fact_book.hpp"
#include "log/quotes/leaving_out.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

/// The parts that the contexts of hooks, tools and commands have in common.
namespace confab {

Origin origin_of(TurnState& turn);

Task<Reply> call_on_the_side(BotCore& bot, const Asker& asker, const ReadyModel& ready, Request request,
                             std::function<void(Call)> on_billed);
/// Appends it between turns, in the background, unless its origin has been erased by then.
void record_side_call(BotCore& bot, Origin origin, SideCall call);

/// Throws `invalid_config` if a plugin has put a tool in `request` that no provider would take.
void check_added_tools(Request& request, const Assembly& assembly);

template <class Interface>
class ContextOf : public Interface, public Asker {
 public:
  ContextOf(BotCore& bot, const ReadyPlugin& plugin) : bot_(bot), plugin_(plugin) {}

  [[nodiscard]] Environment& environment() const override { return bot_.environment; }
  [[nodiscard]] const std::vector<Model>& models() const override { return bot_.assembly.models.listed(); }

  [[nodiscard]] State state(StateScope within) const override {
    return {*bot_.store, state_scope(within, this->conversation(), this->user()),
            keys::plugin_prefix + plugin_.name + '/', origin().writer()};
  }

  Task<std::vector<Message>> read_history(Seq before, std::size_t limit) override {
    return read_history_for(bot_, this->conversation(), before, limit, history_read_);
  }

  [[nodiscard]] std::unique_ptr<Archive> archive() const override {
    return std::make_unique<VisibleConversations>(bot_, *this);
  }

  [[nodiscard]] std::unique_ptr<FactBook> facts() const override {
    const std::string end_user = this->end_user();
    return make_fact_book(*bot_.store, *this, end_user.empty() ? plugin_.name : plugin_.name + '/' + end_user,
                          bot_.config.retention, origin());
  }

  Task<std::string> read_file(std::string digest) override {
    return read_bytes(*bot_.store, this->conversation(), std::move(digest));
  }

  Task<std::vector<Hit>> search_documents(std::string query, std::size_t max_bytes) override {
    return search_own_documents(bot_, *this, plugin_, std::move(query), max_bytes);
  }

  Task<Reply> call_model(std::string model, Request request) override {
    const ReadyModel& ready = bot_.assembly.models.get(model);
    co_return co_await call_on_the_side(bot_, *this, ready, std::move(request),
                                        [this](Call call) { bill(std::move(call)); });
  }

  Task<Json> call_model_for_json(std::string model, Request request, const Json& schema) override {
    const auto call = [this, name = std::move(model)](Request asked) { return call_model(name, std::move(asked)); };
    return call_for_json(call, std::move(request), schema);
  }

  Task<std::vector<Embedding>> embed(std::vector<std::string> texts, EmbedAs kind) override {
    return embed_for(bot_, *this, std::move(texts), kind);
  }

  [[nodiscard]] TraceContext trace() const override { return span.context(); }

  [[nodiscard]] const Context& context() const override { return *this; }
  void bill(Call call) const override {
    call.by = plugin_.name;
    record(std::move(call));
  }
  void withdraw(StateWrite write) const override { withdraw_in_line(bot_, this->conversation(), std::move(write)); }
  void remark(const std::string&) const override {}

  /// By default one that no erasure reaches, since a guard must settle what it has admitted.
  [[nodiscard]] Origin origin() const override { return {&bot_.environment, bot_.store, this->conversation()}; }

 protected:
  virtual void record(Call call) const { record_side_call(bot_, origin(), {this->user().name, std::move(call)}); }
  /// What `read_history` gives from the first call of this on, and so may get into a summary.
  [[nodiscard]] std::shared_ptr<const HistoryRead> watch_history_read() {
    if (!history_read_) history_read_ = std::make_shared<HistoryRead>();
    return history_read_;
  }
  [[nodiscard]] BotCore& bot() const { return bot_; }
  [[nodiscard]] const ReadyPlugin& plugin() const { return plugin_; }

 private:
  BotCore& bot_;
  const ReadyPlugin& plugin_;
  std::shared_ptr<HistoryRead> history_read_;
};

template <class Interface>
class TurnContextOf : public ContextOf<Interface> {
 public:
  TurnContextOf(TurnState& turn, const ReadyPlugin& plugin)
      : ContextOf<Interface>(turn.bot, plugin), turn_(turn.shared_from_this()), message_(turn.whole_prompt) {
    this->span = turn.span;
  }

  [[nodiscard]] const Scope& conversation() const override { return turn_->conversation->scope(); }
  [[nodiscard]] const User& user() const override { return turn_->user; }
  [[nodiscard]] std::string end_user() const override { return turn_->end_user; }
  [[nodiscard]] bool has_several_end_users() const override { return turn_->has_several_end_users; }
  [[nodiscard]] const Message& message() const override { return message_; }
  [[nodiscard]] std::vector<Message> messages() const override { return turn_->prompts; }
  [[nodiscard]] const Json& metadata() const override { return turn_->metadata(); }
  [[nodiscard]] const Model& model() const override { return turn_->model->model; }
  [[nodiscard]] Origin origin() const override { return origin_of(*turn_); }

  void changed(const std::string& what) const { turn_->note_change(this->plugin().name, what); }
  void remark(const std::string& what) const override {
    if (!turn_->is_closing) changed(what);
  }

 protected:
  void record(Call call) const override {
    if (turn_->is_closing) return ContextOf<Interface>::record(std::move(call));
    turn_->account.calls.push_back(std::move(call));
  }
  void withdraw(StateWrite write) const override {
    if (turn_->is_closing) return ContextOf<Interface>::withdraw(std::move(write));
    turn_->withdrawals.push_back(std::move(write));
  }
  [[nodiscard]] TurnState& turn() const { return *turn_; }

 private:
  std::shared_ptr<TurnState> turn_;
  /// Its own, since a tool that overruns may still be reading it when another message joins.
  Message message_;
};

template <class Interface>
class ToolContextOf : public TurnContextOf<Interface> {
 public:
  ToolContextOf(TurnState& turn, const ReadyPlugin& plugin, PendingCall call)
      : TurnContextOf<Interface>(turn, plugin), call_(std::move(call)) {}

  [[nodiscard]] const ToolCall& call() const override { return call_.call; }
  [[nodiscard]] const std::string& call_key() const override { return call_.key; }
  [[nodiscard]] std::string result_of(QuotingText text) override {
    quoting = std::move(text);
    return quoting.text();
  }

  void attach(Attachment file) override { attached.push_back(std::move(file)); }
  Task<> pause(const PauseRequest& /*request*/) override {
    throw Error(Errc::refused, "only a running tool can pause the bot");
  }

  /// What `result_of` was last given.
  QuotingText quoting;
  std::vector<Attachment> attached;

 private:
  PendingCall call_;
};

/// Runs a plugin's code under `hook_timeout`. Throws `cancelled`, the plugin's own refusal, or `plugin_failed`.
Task<> run_plugin_code(BotCore& bot, const ReadyPlugin& plugin, std::string_view where, std::function<Task<>()> code,
                       StopSource* stop, std::optional<Duration> other_deadline = std::nullopt);

/// Awaits `hook`, which runs a plugin's code with `context`, in a span of its own if the context has one.
Task<> in_hook_span(Asker& context, const ReadyPlugin& plugin, std::string_view where, Task<> hook);

template <class Interface, class Concrete>
Task<> run_hook(BotCore& bot, const Owned<Hook<Interface>>& hook, std::string_view where,
                const std::shared_ptr<Concrete>& context, StopSource* stop) {
  const auto code = [&hook, context] { return hook.value(*context); };
  return in_hook_span(*context, *hook.plugin, where, run_plugin_code(bot, *hook.plugin, where, code, stop));
}

/// `CallPlan::admit` for a call to `model` on behalf of `user`; empty if the bot has no guards.
decltype(CallPlan::admit) guards_for(BotCore& bot, const Scope& conversation, const User& user, const Model& model,
                                     const Span& span = {});
/// Likewise for a call on the side, with an advance. It also refuses the call once its origin has been erased.
decltype(CallPlan::admit) side_guards_for(BotCore& bot, const Asker& asker, const Model& model);

/// See `Engine::run_command`.
Task<CommandReply> invoke_command(BotCore& bot, const Owned<Command>& command, CommandLine typed, std::string argument,
                                  bool as_admin);

}  // namespace confab
