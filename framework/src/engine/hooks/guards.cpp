#include "engine/hooks/contexts.hpp"

namespace confab {
namespace {

struct Try {
  Scope conversation;
  User user;
  Model model;
  Request request;
  std::int64_t input_tokens = 0;
  std::optional<Usage> usage;
  Span span;
};

class GuardContext : public ContextOf<GuardedCall> {
 public:
  GuardContext(BotCore& owner, const Owned<Guard>& guard, std::shared_ptr<Try> guarded)
      : ContextOf(owner, *guard.plugin), guard_(guard.value), try_(std::move(guarded)) {}

  [[nodiscard]] const Scope& conversation() const override { return try_->conversation; }
  [[nodiscard]] const User& user() const override { return try_->user; }
  // Limits are the key's, whomever it serves.
  [[nodiscard]] std::string end_user() const override { return {}; }
  [[nodiscard]] bool has_several_end_users() const override { return false; }
  [[nodiscard]] const Model& model() const override { return try_->model; }
  [[nodiscard]] const Request& request() const override { return try_->request; }
  [[nodiscard]] std::int64_t input_tokens() const override { return try_->input_tokens; }
  [[nodiscard]] const std::optional<Usage>& usage() const override { return try_->usage; }
  [[nodiscard]] Json& memo() override { return memo_; }

  Task<Reply> call_model(std::string, Request) override { throw Error(Errc::internal, "a guard cannot call a model"); }

  Task<std::vector<Embedding>> embed(std::vector<std::string>, EmbedAs) override {
    throw Error(Errc::internal, "a guard cannot call a model");
  }

  static Task<> run(std::shared_ptr<GuardContext> context, Hook<GuardedCall> Guard::* half) {
    const Hook<GuardedCall>& hook = context->guard_.*half;
    if (!hook) co_return;
    const auto code = [&hook, context] { return hook(*context); };
    context->span = context->try_->span;
    co_await in_hook_span(*context, context->plugin(), half == &Guard::admit ? "admit" : "settle",
                          run_plugin_code(context->bot(), context->plugin(), "its guard", code, nullptr));
  }

 private:
  const Guard& guard_;
  std::shared_ptr<Try> try_;
  Json memo_;
};

Task<Settlement> admit(BotCore& bot, std::shared_ptr<Try> guarded) {
  const auto admitted = std::make_shared<std::vector<std::shared_ptr<GuardContext>>>();
  Settlement settle = [&bot, guarded, admitted](std::optional<Usage> usage) -> Task<> {
    guarded->usage = usage;
    for (const auto& context : *admitted) {
      const auto failure = co_await attempt(GuardContext::run(context, &Guard::settle));
      if (failure) bot.environment.log(LogLevel::warning, failure->what());
    }
  };
  for (const Owned<Guard>& guard : bot.assembly.guards) {
    auto context = std::make_shared<GuardContext>(bot, guard, guarded);
    if (const auto refusal = co_await attempt(GuardContext::run(context, &Guard::admit))) {
      co_await settle(Usage{});
      throw Error(*refusal);
    }
    admitted->push_back(std::move(context));
  }
  co_return settle;
}

}  // namespace

decltype(CallPlan::admit) guards_for(BotCore& bot, const Scope& conversation, const User& user, const Model& model,
                                     const Span& span) {
  if (bot.assembly.guards.empty()) return {};
  return [&bot, conversation, user, model, span](const Request& request, std::int64_t tokens) {
    return admit(bot, std::make_shared<Try>(Try{conversation, user, model, request, tokens, std::nullopt, span}));
  };
}

}  // namespace confab
