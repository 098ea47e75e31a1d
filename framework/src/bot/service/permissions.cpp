#include "bot/service/history.hpp"

#include <fmt/format.h>

#include "base/hidden_names.hpp"
#include "base/strings.hpp"

namespace confab {

bool Caller::may_use(std::string_view bot) const {
  return !user.empty() && (bots.empty() || std::ranges::count(bots, bot) > 0);
}

bool Caller::is_admin(const Config& bot) const {
  return may_use(bot.name) && trust != Trust::visitor && (trust != Trust::user || bot.user(user).admin);
}

bool Caller::is_operator(const Config& bot) const {
  if (!may_use(bot.name) || trust == Trust::visitor) return false;
  return trust == Trust::program || bot.user(user).is_operator;
}

Scope History::allowed(Scope scope) const {
  const std::optional<std::string>& overseen = caller_.oversees;
  // A reload may have taken the right away since it was used.
  const bool is_theirs = overseen ? (overseen->empty() || scope.owner == *overseen) && caller_.is_operator(config_)
                                  : caller_.trust == Caller::Trust::program || scope.owner == caller_.user;
  if (!is_theirs || scope.bot != config_.name || !caller_.may_use(scope.bot))
    throw Error(Refusal::permission, "only your own conversations are open to you");
  if (is_hidden_name(scope.owner)) check_id("user", scope.owner);
  if (!scope.conversation.empty()) check_id("conversation id", scope.conversation);
  return scope;
}

Scope History::scope_of(const Address& address) const {
  check_id("user", address.owner);
  check_id("conversation id", address.conversation);
  return allowed({config_.name, address.owner, address.conversation});
}

void History::allow_all(const std::vector<Scope>& scopes) const {
  for (const Scope& scope : scopes) std::ignore = allowed(scope);
}

void History::allow(const Erasure& erasure) const {
  allow_all(erasure.selection);
  // Their turns may be in anyone's conversations.
  if (!erasure.authors.empty()) allow_all({{.bot = config_.name}});
}

void History::refuse_overseer(std::string_view what) const {
  if (caller_.oversees) throw Error(Refusal::permission, fmt::format("an operator cannot {} for someone else", what));
}

void History::require_admin(std::string_view what) const {
  if (caller_.is_admin(config_)) return;
  throw Error(Refusal::permission,
              fmt::format("{} are for administrators; give this user `admin: true` under `users`", what));
}

}  // namespace confab
