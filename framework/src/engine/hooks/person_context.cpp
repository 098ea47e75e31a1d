#include "engine/hooks/person_context.hpp"

#include <confab/async.hpp>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "engine/hooks/contexts.hpp"

namespace confab {
namespace {

/// Its `conversation` names only an owner.
class PersonContext : public ContextOf<Context> {
 public:
  PersonContext(BotCore& bot, const ReadyPlugin& owner, const std::string& id)
      : ContextOf(bot, owner), owner_{.bot = bot.config.name, .owner = id}, user_(bot.config.user(id)) {}

  [[nodiscard]] const Scope& conversation() const override { return owner_; }
  [[nodiscard]] const User& user() const override { return user_; }
  [[nodiscard]] std::string end_user() const override { return ""; }
  [[nodiscard]] bool has_several_end_users() const override { return false; }

  [[nodiscard]] State state(StateScope within) const override {
    if (within == StateScope::conversation) throw outside("a conversation's state");
    return ContextOf::state(within);
  }
  Task<std::vector<Message>> read_history(Seq, std::size_t) override { throw outside("read_history"); }
  Task<Reply> call_model(std::string, Request) override { throw outside("a model"); }

  void withdraw(StateWrite write) const override { withdrawals_.push_back(std::move(write)); }
  /// Such as the embedding of a query. No conversation could list them.
  Task<> count_calls() {
    const std::vector<Call> calls = std::exchange(calls_, {});
    const std::vector<StateWrite> withdrawals = std::exchange(withdrawals_, {});
    co_await add_to_tally(bot(), owner_, calls, withdrawals, nullptr);
  }

  /// What the plugin has to tell the person.
  std::optional<Error> mistake;

 private:
  static Error outside(const std::string& what) {
    return {Errc::internal, what + " cannot be used outside a conversation"};
  }
  void record(Call call) const override { calls_.push_back(std::move(call)); }

  Scope owner_;
  User user_;
  mutable std::vector<Call> calls_;
  mutable std::vector<StateWrite> withdrawals_;
};

}  // namespace

Task<> invoke_for_person(BotCore& bot, const ReadyPlugin& plugin, std::string user,
                         std::function<Task<>(Context&)> code) {
  const auto context = std::make_shared<PersonContext>(bot, plugin, user);
  const auto run = [context, work = std::move(code)]() -> Task<> {
    try {
      co_await work(*context);
    } catch (const Error& error) {
      if (error.code() != Errc::refused && error.code() != Errc::not_found && error.code() != Errc::invalid_input)
        throw;
      context->mistake = error;
    }
  };
  const std::optional<Error> failure =
      co_await attempt(run_plugin_code(bot, plugin, "its list of what it keeps", run, &bot.shutdown));
  co_await context->count_calls();
  if (failure) throw Error(*failure);
  if (const std::optional<Error> mistake = context->mistake) throw Error(*mistake);
}

}  // namespace confab
