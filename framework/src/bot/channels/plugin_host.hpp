#pragma once

#include <confab/async.hpp>
#include <confab/host.hpp>
#include <memory>
#include <string>

#include "bot/service/door.hpp"
#include "engine/api/engine.hpp"

namespace confab {

/// What the services of one bot share.
struct ServiceYard {
  Door bot;
  TaskGroup turns;
};

/// The only kind of `Host`.
class PluginHost final : public Host {
 public:
  /// `claim` is null for a service that runs on every node.
  PluginHost(ServiceYard& yard, const ReadyPlugin& plugin, std::unique_ptr<Claim> claim)
      : yard_(yard), plugin_(plugin), claim_(std::move(claim)) {}

  [[nodiscard]] Environment& environment() const override { return bot().environment(); }
  [[nodiscard]] State state() const override { return state(User{}); }
  [[nodiscard]] State state(const User& user) const override;
  [[nodiscard]] User user(std::string_view id) const override { return bot().config().user(id); }

  Task<Outcome> send(Prompt prompt, Listener listener) override;
  Task<CommandReply> run_command(CommandLine command) override;
  Task<std::optional<Outcome>> proceed(Address address, Listener listener) override;
  Task<> post(Post post) override;
  void check_in_charge() const override;

  [[nodiscard]] const Door& bot() const { return yard_.bot; }
  [[nodiscard]] Store& store() const { return bot().engine().store(); }
  [[nodiscard]] const std::string& name() const { return plugin_.name; }
  [[nodiscard]] bool is_in_charge() const { return !claim_ || claim_->is_held(); }
  [[nodiscard]] Signal& queued() const { return bot().engine().assembly().queued[name()]; }

 private:
  ServiceYard& yard_;
  const ReadyPlugin& plugin_;
  std::unique_ptr<Claim> claim_;
};

}  // namespace confab
