#pragma once

#include <confab/plugin.hpp>

#include "transcript/keys.hpp"
#include "transcript/reader.hpp"
#include "turn/turn_state.hpp"

/// The parts that the contexts of hooks, tools and commands have in common.
namespace confab {

Task<Reply> call_on_the_side(BotCore& bot, std::string model, Request request);

/// Throws `invalid_config` if a plugin has put a tool in `request` that no provider would take.
void check_added_tools(Request& request, const Assembly& assembly);

template <class Interface>
class ContextOf : public Interface {
 public:
  ContextOf(BotCore& bot, const ReadyPlugin& plugin) : bot_(bot), plugin_(plugin) {}

  [[nodiscard]] Environment& environment() const override { return bot_.environment; }
  [[nodiscard]] const std::vector<Model>& models() const override { return bot_.assembly.listed_models; }

  [[nodiscard]] State state(StateScope within) const override {
    return {*bot_.store, state_scope(within, this->conversation(), this->user()),
            keys::plugin_prefix + plugin_.name + '/'};
  }

  Task<std::vector<Message>> read_history(Seq before, std::size_t limit) override {
    return read_messages_before(*bot_.store, this->conversation(), before, limit);
  }

  Task<Reply> call_model(std::string model, Request request) override {
    return call_on_the_side(bot_, std::move(model), std::move(request));
  }

 protected:
  [[nodiscard]] const ReadyPlugin& plugin() const { return plugin_; }

 private:
  BotCore& bot_;
  const ReadyPlugin& plugin_;
};

template <class Interface>
class TurnContextOf : public ContextOf<Interface> {
 public:
  TurnContextOf(TurnState& turn, const ReadyPlugin& plugin)
      : ContextOf<Interface>(turn.bot, plugin), turn_(turn.shared_from_this()) {}

  [[nodiscard]] const Scope& conversation() const override { return turn_->conversation->scope(); }
  [[nodiscard]] const User& user() const override { return turn_->user; }
  [[nodiscard]] const Message& message() const override { return turn_->prompt; }
  [[nodiscard]] const Json& metadata() const override { return turn_->metadata(); }
  [[nodiscard]] const Model& model() const override { return turn_->model->model; }

  Task<Reply> call_model(std::string model, Request request) override {
    Reply reply = co_await ContextOf<Interface>::call_model(model, std::move(request));
    changed("asked " + model + " on the side: " + std::to_string(reply.usage.input_tokens) + " tokens in, " +
            std::to_string(reply.usage.output_tokens) + " out");
    co_return reply;
  }

  void changed(const std::string& what) { turn_->note_change(this->plugin().name, what); }

 protected:
  [[nodiscard]] TurnState& turn() const { return *turn_; }

 private:
  std::shared_ptr<TurnState> turn_;
};

template <class Interface>
class ToolContextOf : public TurnContextOf<Interface> {
 public:
  ToolContextOf(TurnState& turn, const ReadyPlugin& plugin, PendingCall call)
      : TurnContextOf<Interface>(turn, plugin), call_(std::move(call)) {}

  [[nodiscard]] const ToolCall& call() const override { return call_.call; }
  [[nodiscard]] const std::string& call_key() const override { return call_.key; }

 private:
  PendingCall call_;
};

/// Runs a plugin's code under `hook_timeout`. Throws `cancelled`, the plugin's own refusal, or `plugin_failed`.
Task<> run_plugin_code(BotCore& bot, const ReadyPlugin& plugin, std::string_view where, std::function<Task<>()> code,
                       StopSource* stop, std::optional<Duration> other_deadline = std::nullopt);

template <class Interface, class Concrete>
Task<> run_hook(BotCore& bot, const Owned<Hook<Interface>>& hook, std::string_view where,
                const std::shared_ptr<Concrete>& context, StopSource* stop) {
  return run_plugin_code(bot, *hook.plugin, where, [&hook, context] { return hook.value(*context); }, stop);
}

}  // namespace confab
