#include "logins.hpp"

#include <fmt/format.h>

namespace confab::mcp {

std::optional<std::string> Logins::person_for(const Context& context) const {
  if (!settings_.sharer.empty()) return settings_.sharer;
  if (!is_in_private(context) || !context.end_user().empty()) return std::nullopt;
  return context.user().name;
}

Task<Logins::Entry*> Logins::find(std::optional<std::string> person) {
  if (!person) co_return nullptr;
  const Grant grant = Grant::from(co_await vault_->read(*person));
  if (const auto known = by_person_.find(*person); known != by_person_.end()) {
    Entry* entry = known->second;
    if (grant.serves(settings_) && entry->account.login() == grant.id) co_return entry;
    by_person_.erase(known);
    entry->tools.clear();
    tasks_.spawn([entry] { return entry->pool->close(); });
  }
  if (!grant.serves(settings_)) co_return nullptr;
  Entry& entry = entries_.emplace_back(Entry{.account = {environment_, tasks_, settings_, *vault_, *person, grant.id}});
  entry.pool = make_pool_([&entry](HttpRequest request) { return entry.account.send(std::move(request)); });
  by_person_[*person] = &entry;
  co_return &entry;
}

std::string Logins::advice(const std::optional<std::string>& person, std::string_view why) const {
  if (!person) {
    return fmt::format(
        "the MCP server {} {}, and a login serves only its own person, in private: not a group, nor the "
        "users of an application. Ask in a private chat, or have the bot's operator set `share` under `oauth`",
        settings_.name, why);
  }
  return fmt::format("the MCP server {} {}; on the bot's machine, run `{}`", settings_.name, why,
                     vault_->login_command(*person));
}

Task<> Logins::close() {
  TaskGroup closing(environment_);
  for (Entry& entry : entries_) {
    closing.spawn([&entry]() -> Task<> {
      co_await entry.pool->close();
      co_await entry.account.settle();
    });
  }
  co_await closing.join();
}

}  // namespace confab::mcp
