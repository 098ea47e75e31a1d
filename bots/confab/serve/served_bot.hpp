#pragma once

#include <confab/async.hpp>
#include <filesystem>
#include <list>
#include <map>
#include <memory>
#include <optional>

#include "serve/served_store.hpp"
#include "turn/progress.hpp"
#include "turn/runtime.hpp"

namespace confab::serve {

/// One file of a server: the version of its bot that was loaded last, and earlier ones for as long as they are in use.
class ServedBot {
 public:
  /// Told of each turn that ends or is parked, with the usage since it was last told of that turn.
  using TurnCounter = std::function<void(const Outcome&)>;

  /// Throws `invalid_config`.
  ServedBot(Environment& environment, const Registry& registry, std::filesystem::path file);
  ~ServedBot();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// The same for two bots whose stores are one.
  [[nodiscard]] const std::string& store_identity() const { return store_identity_; }
  /// Keeps that version open.
  [[nodiscard]] const std::shared_ptr<BotRuntime>& current() const { return current_; }
  [[nodiscard]] ServedStore& store() const { return *store_; }

  /// The caller owns `store`, and closes it after this bot. Starts the services of plugins and channels.
  void open(ServedStore& store, TurnCounter count);
  /// Reads the file again. Throws `invalid_config`, having changed nothing.
  void reload();

  /// The turn that any version is running there, or null.
  [[nodiscard]] std::shared_ptr<Progress> running_turn(const Scope& conversation) const;
  [[nodiscard]] std::size_t running_turns() const { return running_.size(); }

  void stop_services();
  /// Waits until no version is in use, and closes them.
  Task<> close();

 private:
  struct Version;

  void adopt(Config config);
  void open_current();
  [[nodiscard]] bool is_behind_an_earlier(Version& version, const Scope& conversation) const;
  void watch(const std::shared_ptr<Progress>& progress);

  Environment& environment_;
  const Registry& registry_;
  std::filesystem::path file_;
  std::string name_;
  std::string store_identity_;

  ServedStore* store_ = nullptr;
  TurnCounter count_;
  std::map<Scope, std::shared_ptr<Progress>> running_;
  std::list<std::shared_ptr<Version>> versions_;
  std::shared_ptr<BotRuntime> current_;
  /// One version's services end before the next one's begin.
  Gate services_gate_;
  TaskGroup tasks_;
};

}  // namespace confab::serve
