#pragma once

#include <confab/async.hpp>
#include <memory>
#include <string>
#include <vector>

#include "postgres/connection.hpp"

namespace confab::stores::postgres {

/// Connections that are opened as they are needed, and callers that wait for one in order of arrival.
class Pool {
 public:
  /// `patience` covers a whole call: its wait in line, connecting, and each try.
  Pool(Environment& environment, Database database, std::size_t size, Duration patience)
      : environment_(environment), database_(std::move(database)), patience_(patience), places_(size) {}

  /// Throws `Failure`.
  Task<Rows> run(Query query);
  /// Whether a call waits for a server that cannot be reached. At first it fails at once.
  void outlast_outages(bool outlasts) { outlasts_outages_ = outlasts; }
  /// See `Connection::send_last`. Does nothing if no connection is idle.
  void send_last(const std::string& script);
  /// Calls that are under way close their connections as they end.
  void close();

 private:
  Task<std::unique_ptr<Connection>> take(Deadline& deadline);
  std::unique_ptr<Connection> take_idle();

  Environment& environment_;
  Database database_;
  Duration patience_;
  Gate places_;
  /// Connecting occupies a worker thread, so there is one at a time.
  Gate connecting_;
  std::vector<std::unique_ptr<Connection>> idle_;
  bool outlasts_outages_ = false;
  bool is_closed_ = false;
};

}  // namespace confab::stores::postgres
