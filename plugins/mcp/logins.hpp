#pragma once

#include <confab/plugin.hpp>
#include <list>
#include <map>

#include "account.hpp"
#include "pool.hpp"

namespace confab::mcp {

/// Knows whose login serves whom. Each login has a pool of its own, so that no session or list of tools that was made
/// with one person's token can pass to another.
class Logins {
 public:
  struct Entry {
    Account account;
    std::unique_ptr<Pool> pool;
    /// As the plugin last made them from the pool's list.
    std::vector<Tool> tools;
  };
  using PoolMaker = std::function<std::unique_ptr<Pool>(Sender)>;

  Logins(Environment& environment, TaskGroup& tasks, OAuthSettings settings, std::shared_ptr<Vault> vault,
         PoolMaker make_pool)
      : environment_(environment),
        tasks_(tasks),
        settings_(std::move(settings)),
        vault_(std::move(vault)),
        make_pool_(std::move(make_pool)) {}

  [[nodiscard]] const OAuthSettings& settings() const { return settings_; }
  /// The person whose login may serve here; nobody in a group or for an end user, unless a login is shared.
  [[nodiscard]] std::optional<std::string> person_for(const Context& context) const;
  /// Null unless that person is logged in. It lives as long as this object.
  Task<Entry*> find(std::optional<std::string> person);
  /// A message with the way out. `why` is as in `LoginNeeded`.
  [[nodiscard]] std::string advice(const std::optional<std::string>& person, std::string_view why) const;
  Task<> close();

 private:
  Environment& environment_;
  TaskGroup& tasks_;
  OAuthSettings settings_;
  std::shared_ptr<Vault> vault_;
  PoolMaker make_pool_;
  /// None is ever removed, since tasks refer to it.
  std::list<Entry> entries_;
  std::map<std::string, Entry*> by_person_;
};

}  // namespace confab::mcp
