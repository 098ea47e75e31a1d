#include "postgres/connection.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>

#include <array>
#include <boost/asio/this_coro.hpp>
#include <exception>
#include <utility>
#include <vector>

namespace confab::stores::postgres {
namespace {

std::string as_one_line(std::string_view text) {
  std::string line;
  for (const char byte : text) {
    if (byte != '\t') line += byte == '\n' ? ' ' : byte;
  }
  return line.erase(line.find_last_not_of(' ') + 1);
}

/// Blocks, as libpq's other way of connecting does too while it looks up names.
Connection::Handle connect_to(const Database& database) {
  // What comes before `dbname` gives way to the URL.
  constexpr std::array names{
      "connect_timeout", "keepalives_idle", "keepalives_interval", "target_session_attrs",
      "dbname",          "client_encoding", "application_name",    static_cast<const char*>(nullptr)};
  const std::array values{"5",
                          "10",
                          "5",
                          database.access == Access::write ? "read-write" : "any",
                          database.url.reveal().c_str(),
                          "UTF8",
                          database.session.c_str(),
                          names.back()};
  Connection::Handle handle(pq().connectdbParams(names.data(), values.data(), 1), pq().finish);
  if (pq().status(handle.get()) != CONNECTION_OK || pq().setnonblocking(handle.get(), 1) != 0) {
    throw Failure(Failure::Cause::passing, pq().errorMessage(handle.get()));
  }
  pq().setNoticeProcessor(handle.get(), [](void*, const char*) {}, nullptr);
  return handle;
}

/// Every statement is written for one index. With the other plans off, a plan that was made for an empty table stays
/// right when that has grown.
std::string session_settings(const Database& database, Duration patience) {
  return fmt::format(R"(
      SET search_path = "{}", pg_temp; SET statement_timeout = {}; SET default_transaction_isolation = 'read committed';
      SET plan_cache_mode = force_generic_plan; SET jit = off; SET enable_seqscan = off; SET enable_bitmapscan = off;
      SET enable_sort = off; SET enable_hashjoin = off; SET enable_mergejoin = off;
      SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off')",
                     database.schema, row_limit(patience.count()));
}

/// An error's detail is left out, since it can quote what was stored.
void check_result(const Rows& rows, const char* connection_error) {
  const ExecStatusType status = pq().resultStatus(rows.result());
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return;
  const char* state = pq().resultErrorField(rows.result(), PG_DIAG_SQLSTATE);
  if (state == nullptr) throw Failure(Failure::Cause::broken_off, connection_error);
  const std::string_view code = state;
  const bool is_deadlock = code == "40P01";
  const bool has_ended = code.starts_with("57P") || code.starts_with("08");
  throw Failure(is_deadlock ? Failure::Cause::passing
                : has_ended ? Failure::Cause::broken_off
                            : Failure::Cause::refused,
                pq().resultErrorField(rows.result(), PG_DIAG_MESSAGE_PRIMARY), state);
}

}  // namespace

Failure::Failure(Cause why, std::string_view reason, std::string state)
    : Error(Errc::store_failed, "PostgreSQL: " + as_one_line(reason)), cause(why), sqlstate(std::move(state)) {}

Deadline::Deadline(Clock& clock, Duration patience)
    : patience_(patience), alarm_(clock, patience, [this] {
        has_passed_ = true;
        if (signal_) signal_->set();
      }) {}

void Deadline::check() const {
  if (!has_passed_) return;
  throw Failure(
      Failure::Cause::broken_off,
      fmt::format("no answer within {:g}s; see that the server runs and can be reached, or raise store.timeout",
                  std::chrono::duration<double>(patience_).count()));
}

Task<std::unique_ptr<Connection>> Connection::open(Environment& environment, const Database& database,
                                                   Duration patience, Deadline& deadline) {
  Handle handle(nullptr, pq().finish);
  co_await environment.workers().run([&] { handle = connect_to(database); });
  auto connection = std::make_unique<Connection>(environment, std::move(handle));
  const std::string settings = session_settings(database, patience);
  co_await connection->run({.sql = settings.c_str(), .kind = Query::Kind::script}, deadline);
  co_return connection;
}

// libpq closes its descriptor as soon as it fails, and the number may then be another file's. So this has its own.
Connection::Connection(Environment& environment, Handle handle)
    : handle_(std::move(handle)), socket_(environment.executor()) {
  const int descriptor = ::fcntl(pq().socket(handle_.get()), F_DUPFD_CLOEXEC, 0);
  if (descriptor < 0) throw Failure(Failure::Cause::passing, "this process has too many open files");
  socket_.assign(descriptor);
}

Task<Rows> Connection::run(const Query& query, Deadline& deadline) {
  const bool throws = co_await boost::asio::this_coro::throw_if_cancelled();
  co_await boost::asio::this_coro::throw_if_cancelled(false);
  Rows rows;
  std::exception_ptr failure;
  try {
    rows = co_await prepare_and_run(query, deadline);
  } catch (...) {
    failure = std::current_exception();
  }
  co_await boost::asio::this_coro::throw_if_cancelled(throws);
  if (failure) std::rethrow_exception(failure);
  co_return rows;
}

Task<Rows> Connection::prepare_and_run(const Query& query, Deadline& deadline) {
  PGconn* handle = handle_.get();
  // The server may plan a prepared statement anew at any time.
  if (std::exchange(allows_bitmaps_, query.needs_bitmaps) != query.needs_bitmaps) {
    const char* setting = query.needs_bitmaps ? "SET enable_bitmapscan = on" : "SET enable_bitmapscan = off";
    co_await await_answer(pq().sendQuery(handle, setting), deadline);
  }
  if (query.kind == Query::Kind::script) co_return co_await await_answer(pq().sendQuery(handle, query.sql), deadline);

  const auto [place, is_new] = prepared_.try_emplace(query.sql, std::to_string(prepared_.size()));
  const char* name = place->second.c_str();
  if (is_new) co_await await_answer(pq().sendPrepare(handle, name, query.sql, 0, nullptr), deadline);

  std::vector<const char*> values;
  std::vector<int> sizes;
  std::vector<int> formats;
  for (const Parameter& parameter : query.parameters) {
    values.push_back(parameter.value ? parameter.value->c_str() : nullptr);
    sizes.push_back(parameter.value ? static_cast<int>(parameter.value->size()) : 0);
    formats.push_back(parameter.is_binary ? 1 : 0);
  }
  co_return co_await await_answer(pq().sendQueryPrepared(handle, name, static_cast<int>(values.size()), values.data(),
                                                         sizes.data(), formats.data(), 1),
                                  deadline);
}

Task<Rows> Connection::await_answer(int was_sent, Deadline& deadline) {
  PGconn* handle = handle_.get();
  if (was_sent == 0) fail();
  for (int unsent = pq().flush(handle); unsent != 0; unsent = pq().flush(handle)) {
    if (unsent < 0) fail();
    co_await wait_for_socket(true, deadline);
  }
  // A commit is reported after its statement's result, so that counts only once all has been read.
  for (Rows last;;) {
    while (pq().isBusy(handle) != 0) {
      co_await wait_for_socket(false, deadline);
      if (pq().consumeInput(handle) == 0) fail();
    }
    Rows rows(pq().getResult(handle));
    if (rows.result() == nullptr) co_return last;
    check_result(rows, pq().errorMessage(handle));
    last = std::move(rows);
  }
}

Task<> Connection::wait_for_socket(bool is_writing, Deadline& deadline) {
  using Socket = boost::asio::posix::stream_descriptor;
  deadline.check();
  const std::shared_ptr<Signal> woken = deadline.make_signal();
  socket_.async_wait(is_writing ? Socket::wait_write : Socket::wait_read,
                     [woken](boost::system::error_code) { woken->set(); });
  co_await woken->wait_uninterrupted();
}

void Connection::send_last(const std::string& script, Duration patience) {
  if (pq().sendQuery(handle_.get(), script.c_str()) != 0) is_readable(patience);
}

bool Connection::is_readable(Duration patience) {
  pollfd watched{.fd = socket_.native_handle(), .events = POLLIN};
  return ::poll(&watched, 1, static_cast<int>(patience.count())) > 0;
}

void Connection::fail() const { throw Failure(Failure::Cause::broken_off, pq().errorMessage(handle_.get())); }

}  // namespace confab::stores::postgres
