#pragma once

#include <confab/task.hpp>
#include <confab/text.hpp>
#include <functional>
#include <string>
#include <string_view>

/// For a plugin that acts in people's accounts at another service.
namespace confab {

/// One secret JSON value for each person, in a file of this machine that only its owner can read. It is in no store and
/// no export, and is erased with its person. `user` is a person's name or any of their ids.
class Vault {
 public:
  virtual ~Vault() = default;

  /// Null if there is none. It sees at once what another process has written.
  virtual Task<Json> read(std::string user) = 0;
  /// Durably, and all or nothing. It waits for an `update` that is under way.
  virtual Task<> write(std::string user, Json value) = 0;
  /// Awaits `change` while no other task or process can write the value, and then keeps what it made of it; null
  /// removes it. Does nothing if there is no value, and keeps nothing if the person is erased meanwhile.
  virtual Task<> update(std::string user, std::function<Task<>(Json&)> change) = 0;
  /// What to type in a shell to run the `Login` that has this vault's name.
  [[nodiscard]] virtual std::string login_command(std::string_view user) const = 0;
};

/// Takes a person to a web page that ends by redirecting to this machine.
class Browser {
 public:
  virtual ~Browser() = default;

  /// Starts to wait at `url`, an `http` URL on loopback, and returns it. Port 0 is replaced by a free one.
  virtual std::string listen(const std::string& url) = 0;
  /// Has the person open `url`, and returns the query, still encoded, of the first redirect that `is_awaited` accepts.
  virtual Task<std::string> visit(std::string url, std::function<bool(const std::string& query)> is_awaited) = 0;
};

/// What `confab login` and `confab logout` run. The bot is not open then, and may be running in another process.
/// Both get the person's name, and return a sentence for them.
struct Login {
  std::string name;
  std::function<Task<std::string>(std::string user, Browser&)> log_in;
  std::function<Task<std::string>(std::string user)> log_out;
};

}  // namespace confab
