#pragma once

#include <boost/asio/posix/stream_descriptor.hpp>
#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <confab/secret.hpp>
#include <confab/store.hpp>
#include <map>
#include <memory>
#include <string>

#include "postgres/query.hpp"

namespace confab::stores::postgres {

struct Database {
  Secret url;
  /// Needs no escaping in double quotes or single ones.
  std::string schema;
  /// The `application_name` of this process's connections, by which others find them.
  std::string session;
  Access access = Access::write;
};

/// Always `store_failed`.
class Failure : public Error {
 public:
  enum class Cause : std::uint8_t {
    /// It had no effect, and may work later.
    passing,
    /// Its effect is unknown.
    broken_off,
    refused,
  };

  Failure(Cause why, std::string_view reason, std::string state = {});

  Cause cause;
  std::string sqlstate;
};

class Deadline {
 public:
  Deadline(Clock& clock, Duration patience);

  /// Throws once it has passed.
  void check() const;
  [[nodiscard]] bool has_passed() const { return has_passed_; }
  /// It is set when the deadline passes. Only the latest is.
  std::shared_ptr<Signal> make_signal() { return signal_ = std::make_shared<Signal>(); }

 private:
  Duration patience_;
  bool has_passed_ = false;
  std::shared_ptr<Signal> signal_;
  Alarm alarm_;
};

/// Runs one query at a time. After any failure it must be dropped.
class Connection {
 public:
  /// The server gives up on a statement after `patience`.
  static Task<std::unique_ptr<Connection>> open(Environment& environment, const Database& database, Duration patience,
                                                Deadline& deadline);

  using Handle = std::unique_ptr<PGconn, void (*)(PGconn*)>;
  Connection(Environment& environment, Handle handle);

  /// Waits for the answer even through cancellation, so that a cancelled write does not land behind a later one.
  Task<Rows> run(const Query& query, Deadline& deadline);
  /// For a destructor: sends a script and blocks until the server has answered, or for `patience`.
  void send_last(const std::string& script, Duration patience);
  /// For an idle one: whether the server has ended it.
  [[nodiscard]] bool has_ended() { return is_readable(Duration::zero()); }

 private:
  Task<Rows> prepare_and_run(const Query& query, Deadline& deadline);
  Task<Rows> await_answer(int was_sent, Deadline& deadline);
  Task<> wait_for_socket(bool is_writing, Deadline& deadline);
  bool is_readable(Duration patience);
  [[noreturn]] void fail() const;

  Handle handle_;
  boost::asio::posix::stream_descriptor socket_;
  std::map<const char*, std::string> prepared_;
  bool allows_bitmaps_ = false;
};

}  // namespace confab::stores::postgres
