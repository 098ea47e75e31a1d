#pragma once

#include <confab/async.hpp>
#include <confab/store.hpp>
#include <filesystem>
#include <functional>
#include <memory>
#include <set>

#include "store_socket/socket_file.hpp"

namespace confab::store_socket {

/// Lets this user's commands use a store that this process has open. Their claims end with their connections.
class StoreHost {
 public:
  /// Called for each command that connects. What it returns is kept until that command's claims have ended.
  using Admit = std::function<std::shared_ptr<void>()>;

  /// Starts to listen at `path`, or throws `store_failed`.
  StoreHost(Environment& environment, Store& store, std::filesystem::path path, Admit admit);

  [[nodiscard]] std::size_t commands() const { return guests_.size(); }

  /// Takes no new command, grants no further conversation, and hangs up on each command once it holds none.
  void wind_down();
  /// Waits for that. Await it before destruction.
  Task<> join() { return tasks_.join(); }

 private:
  class Guest;

  Task<> accept_all();

  Environment& environment_;
  Store& store_;
  std::filesystem::path path_;
  Admit admit_;
  Acceptor acceptor_;
  std::set<Guest*> guests_;
  TaskGroup tasks_;
};

}  // namespace confab::store_socket
