#include "server.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "translation.hpp"

namespace confab::mcp {
namespace {

constexpr Duration turn_patience = std::chrono::seconds(2);

std::string no_answer_in(Duration time) {
  return fmt::format("it gave no answer in {}s", std::chrono::duration<double>(time).count());
}

}  // namespace

Task<std::optional<std::map<std::string, Json>>> Server::changed_tools() {
  if (!tools_ || (is_up() && connection_->has_stale_list())) {
    start_refresh();
    co_await within(environment_, has_tried_ ? turn_patience : settings_.start_timeout + turn_patience,
                    [this] { return refreshed_.wait(); });
  }
  co_return std::exchange(has_news_, false) ? tools_ : std::nullopt;
}

Task<std::map<std::string, Json>> Server::try_out() {
  start_refresh();
  co_await refreshed_.wait();
  if (needed_login_) throw LoginNeeded(*needed_login_);
  if (!is_up() || !tools_) throw Error(Errc::unavailable, connection_ ? connection_->fault() : fault_);
  co_return *tools_;
}

void Server::start_refresh() {
  if (!refreshed_.is_set() || std::chrono::abs(environment_.clock().now() - failed_at_) < pause_) return;
  refreshed_.reset();
  tasks_.spawn([this] { return refresh(); });
}

Task<> Server::refresh() {
  std::optional<Error> error;
  std::optional<LoginNeeded> needed_login;
  try {
    if (!co_await within(environment_, settings_.start_timeout, [this] { return connect_and_list(); })) {
      error.emplace(Errc::timeout, no_answer_in(settings_.start_timeout));
    }
  } catch (const LoginNeeded& needed) {
    error.emplace(needed.code(), fmt::format("it {}", needed.what()));
    needed_login = needed;
  } catch (...) {
    error = Error::from(std::current_exception());
  }
  needed_login_ = std::move(needed_login);
  has_tried_ = true;
  refreshed_.set();
  pause_ = error ? backoff_.next() : Duration::zero();
  if (!error) co_return backoff_.reset();
  fault_ = error->what();
  failed_at_ = environment_.clock().now();
  if (connection_) std::exchange(connection_, nullptr)->break_off(fault_);
  if (error->code() != Errc::cancelled && !needed_login_)
    environment_.log(LogLevel::warning, failure(fault_, false).what());
}

Task<> Server::connect_and_list() {
  if (is_up()) {
    try {
      co_return co_await list();
    } catch (const Error&) {
      // It has ended or lost its session unnoticed, which a new connection may mend.
      if (is_up()) throw;
    }
  }
  if (connection_) std::exchange(connection_, nullptr)->break_off("it has been replaced");
  try {
    connection_ = co_await open(true);
  } catch (const Error& error) {
    if (error.code() != Errc::stream_broken) throw;
  }
  // Some legacy servers exit on a request that they do not know.
  if (!connection_) connection_ = co_await open(false);
  co_await list();
}

Task<> Server::list() {
  const std::shared_ptr<Connection> connection = connection_;
  std::map<std::string, Json> tools = co_await connection->list_tools();
  has_news_ = has_news_ || tools_ != tools;
  tools_ = std::move(tools);
}

Task<std::shared_ptr<Connection>> Server::open(bool probe) {
  const auto connection = std::make_shared<Connection>(environment_, tasks_, co_await settings_.connect());
  try {
    co_await connection->open(probe);
  } catch (...) {
    connection->break_off("it did not start");
    throw;
  }
  co_return connection;
}

Task<Json> Server::call(std::string tool, Json arguments, TraceContext trace) {
  Json result;
  for (int tries = 1; result.is_null(); ++tries) {
    try {
      result = co_await call_once(tool, arguments, trace);
    } catch (const SessionLost& lost) {
      if (tries == 2) throw failure(lost.what(), false);
    }
  }
  if (member(result, "isError") == true) throw Error(Errc::plugin_failed, read_result(result).text);
  co_return result;
}

Task<Json> Server::call_once(const std::string& tool, const Json& arguments, const TraceContext& trace) {
  if (!is_up()) {
    start_refresh();
    co_await refreshed_.wait();
    if (!is_up() && needed_login_) throw LoginNeeded(*needed_login_);
    if (!is_up()) throw failure(connection_ ? connection_->fault() : fault_, false);
  }
  const std::shared_ptr<Connection> connection = connection_;
  Json result;
  try {
    if (co_await within(environment_, settings_.timeout,
                        [&]() -> Task<> { result = co_await connection->call(tool, arguments, trace); }))
      co_return result;
  } catch (const Refusal&) {
    throw;
  } catch (const SessionLost&) {
    throw;
  } catch (const LoginNeeded&) {
    throw;
  } catch (const Error& error) {
    if (error.code() == Errc::cancelled) throw;
    // What answers at that address next may be another server, of another era.
    if (error.code() == Errc::network) connection->break_off(error.what());
    environment_.log(LogLevel::warning, failure(error.what(), false).what());
    throw failure(error.what(), !error.unsent() && error.code() != Errc::unauthorized);
  }
  // A server that is only slow with one call keeps its state, and its other calls.
  if (!co_await connection->is_responsive()) connection->break_off("it hung, and is restarted");
  throw failure(no_answer_in(settings_.timeout), true);
}

Error Server::failure(std::string_view why, bool may_have_run) const {
  return {Errc::unavailable,
          fmt::format("the MCP server {} failed{}: {}", settings_.name, may_have_run ? ", outcome unknown" : "", why)};
}

Task<> Server::start_afresh() {
  const std::shared_ptr<Connection> ended = std::exchange(connection_, nullptr);
  if (!ended) co_return;
  const std::optional<Error> failure = co_await attempt(ended->close());
  ended->break_off("it has made room for another person's");
  if (failure) throw Error(*failure);
}

Task<> Server::close() {
  if (const std::shared_ptr<Connection> connection = connection_) co_await connection->close();
}

}  // namespace confab::mcp
