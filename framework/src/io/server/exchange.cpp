#include "io/server/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <confab/text.hpp>

#include "base/json_writer.hpp"
#include "base/quick.hpp"
#include "base/time.hpp"

namespace confab::server {
namespace {

constexpr Duration longest_discard = std::chrono::seconds(10);
constexpr Duration silence_that_ends_discard = std::chrono::seconds(1);
/// Browsers open connections that they may never use.
constexpr Duration last_call = std::chrono::seconds(2);
/// So that a large file can pass over a slow line.
constexpr std::size_t bytes_per_patience = 2 * limits::mib;
constexpr std::size_t small_read_bytes = 512;
constexpr std::size_t large_read_bytes = 16 * limits::kib;

void add_header(std::string& head, std::string_view name, std::string_view value) {
  const std::size_t start = head.size();
  head += fmt::format("{}: {}", name, value);
  // Text from elsewhere must not begin a header of its own.
  const auto is_control = [](unsigned char c) { return c < ' '; };
  std::replace_if(head.begin() + static_cast<std::ptrdiff_t>(start), head.end(), is_control, ' ');
  head += "\r\n";
}

}  // namespace

/// A read may outlast the request that began it, since reading is the way to learn that a client has gone.
struct Exchange::Connection : std::enable_shared_from_this<Connection> {
  void start_reading() {
    if (has_ended || std::exchange(is_reading, true)) return;
    const auto on_read = [self = shared_from_this()](boost::system::error_code error, std::size_t size) {
      self->is_reading = false;
      self->input.append(self->buffer.data(), size);
      self->fit_buffer(size);
      if (error) self->end();
      self->changed.set();
    };
    stream->start_read_some(boost::asio::buffer(buffer), on_read);
  }

  /// Large while bytes pour in, and small while a connection only waits, as thousands may.
  void fit_buffer(std::size_t last_read) {
    const std::size_t wanted = last_read == buffer.size() ? large_read_bytes : small_read_bytes;
    if (wanted != buffer.size()) buffer = std::vector<char>(wanted);
  }

  /// Returns false if nothing more will come, or `is_late` has been set.
  Task<bool> read_more() {
    const std::size_t had = input.size();
    while (!has_ended && !is_late && input.size() == had) {
      changed.reset();
      start_reading();
      co_await changed.wait();
    }
    co_return input.size() > had;
  }

  void end() {
    has_ended = true;
    if (on_end) on_end();
  }

  void close() {
    if (stream) stream->close();
    end();
  }

  std::unique_ptr<ByteStream> stream;
  std::vector<char> buffer = std::vector<char>(small_read_bytes);
  std::string input;
  Signal changed;
  std::function<void()> on_end;
  bool is_reading = false;
  bool has_ended = false;
  bool is_late = false;
};

Exchange::Exchange(std::unique_ptr<ByteStream> stream, Clock& clock, const RequestLimits& limits,
                   std::size_t& all_bodies)
    : connection_(std::make_shared<Connection>()),
      clock_(clock),
      limits_(limits),
      all_bodies_(all_bodies),
      is_last_(limits.keep_alive == Duration::zero()) {
  connection_->stream = std::move(stream);
}

Exchange::~Exchange() {
  uncount_body();
  connection_->on_end = nullptr;
  connection_->close();
}

Task<bool> Exchange::read_head() {
  const bool is_first = !parser_;
  parser_.emplace(limits_);
  uncount_body();
  status_ = 0;
  connection_->input.erase(0, std::exchange(parsed_, 0));
  if (!is_first && connection_->input.empty()) {
    const Alarm deadline(clock_, limits_.keep_alive, [this] { connection_->close(); });
    is_idle_ = true;
    const bool has_more = co_await connection_->read_more();
    is_idle_ = false;
    if (!has_more) co_return false;
  }
  if (co_await read_until(&RequestParser::has_head)) co_return true;
  co_return co_await finish();
}

Task<bool> Exchange::read_body(SizeCheck check_size) {
  if (check_size) {
    const std::string_view stated = request().header("content-length").value_or("");
    std::uint64_t length = 0;
    std::from_chars(stated.begin(), stated.end(), length);
    check_size(length);
  }
  if (parser_->is_done()) co_return true;
  if (parser_->is_http_1_1() && boost::iequals(request().header("expect").value_or(""), "100-continue")) {
    co_await send("HTTP/1.1 100 Continue\r\n\r\n", {});
  }
  co_return co_await read_until(&RequestParser::is_done, std::move(check_size));
}

Task<bool> Exchange::read_until(bool (RequestParser::*is_complete)() const, SizeCheck check_size) {
  const auto give_up = [this] {
    connection_->is_late = true;
    connection_->changed.set();
  };
  std::optional<Alarm> deadline(std::in_place, clock_, limits_.patience, give_up);
  std::size_t stretches = 0;
  std::string& input = connection_->input;
  std::optional<RequestParser::Fault> fault;
  while (!fault) {
    parsed_ += parser_->parse(std::string_view(input).substr(parsed_));
    if (check_size) check_size(request().body.size());
    if (parser_->fault()) {
      fault = parser_->fault();
    } else if (!count_body()) {
      fault = {503, Error(Errc::unavailable, "the server holds too many large requests; try again later")};
    } else if ((*parser_.*is_complete)()) {
      connection_->is_late = false;
      co_return true;
    } else {
      if (parser_->has_head()) input.erase(0, std::exchange(parsed_, 0));
      if (const std::size_t now = request().body.size() / bytes_per_patience; std::exchange(stretches, now) != now)
        deadline.emplace(clock_, limits_.patience, give_up);
      if (co_await connection_->read_more()) continue;
      if (!connection_->is_late || !has_begun()) co_return false;
      fault = {408, Error(Errc::timeout, "the request did not arrive within " + format_duration(limits_.patience))};
    }
  }
  deadline.reset();
  connection_->is_late = false;
  is_last_ = true;
  parser_->drop_body();
  uncount_body();
  co_await refuse(fault->status, fault->error);
  co_return false;
}

bool Exchange::has_begun() const { return !connection_->input.empty() || (parser_ && parser_->has_head()); }

bool Exchange::count_body() {
  const std::size_t size = request().body.size();
  if (size <= limits_.head_bytes) return true;
  uncount_body();
  counted_ = size - limits_.head_bytes;
  all_bodies_ += counted_;
  return all_bodies_ <= limits_.body_memory;
}

Task<bool> Exchange::send(std::string_view first, std::string_view second) {
  bool is_sent = false;
  try {
    do {
      const std::string_view stretch = second.substr(0, bytes_per_patience);
      second.remove_prefix(stretch.size());
      is_sent = co_await connection_->stream->write_all(std::exchange(first, {}), stretch, clock_, limits_.patience);
    } while (is_sent && !second.empty());
  } catch (const Error& error) {
    is_sent = false;
    if (error.code() != Errc::timeout) throw;
  }
  if (!is_sent) connection_->close();
  co_return is_sent;
}

std::string Exchange::head(int status, const Headers& headers, std::string_view content_type,
                           std::string_view framing) {
  if (status_ != 0) throw Error(Errc::internal, "a request got a second response");
  status_ = status;
  is_last_ = is_last_ || !parser_->wants_keep_alive();
  std::string text = fmt::format("HTTP/1.1 {} {}\r\n{}X-Content-Type-Options: nosniff\r\n{}", status,
                                 reason_phrase(status), framing, is_last_ ? "Connection: close\r\n" : "");
  add_header(text, "Content-Type", content_type);
  const auto is_about_caching = [](const auto& header) { return boost::iequals(header.first, "cache-control"); };
  if (std::ranges::none_of(headers, is_about_caching)) add_header(text, "Cache-Control", "no-store");
  if (status == 401) add_header(text, "WWW-Authenticate", "Bearer");
  for (const auto& [name, value] : headers) add_header(text, name, value);
  for (const auto& [name, value] : common_headers_ ? common_headers_(request()) : Headers())
    add_header(text, name, value);
  return text + "\r\n";
}

Task<> Exchange::respond(int status, std::string body, Headers headers, std::string content_type) {
  const bool may_have_body = status != 204 && status != 304;
  const std::string length = may_have_body ? fmt::format("Content-Length: {}\r\n", body.size()) : "";
  const std::string text = head(status, headers, content_type, length);
  if (!may_have_body || request().method == "HEAD") body.clear();
  co_await send(text, body);
}

Task<> Exchange::refuse(int status, Error error) {
  JsonWriter body;
  body.begin_object().key("error").begin_object().field("message", valid_utf8(error.what()));
  body.field("type", std::string_view(status < 500 ? "invalid_request_error" : "server_error"));
  body.key("param").raw("null").field("code", to_string(error.code())).end_object().end_object();
  co_await respond(status, body.take());
}

Task<> Exchange::begin_stream(int status, Headers headers, std::string content_type) {
  const std::string text =
      head(status, headers, content_type, parser_->is_http_1_1() ? "Transfer-Encoding: chunked\r\n" : "");
  is_streaming_ = request().method != "HEAD";
  co_await send(text, {});
}

Task<bool> Exchange::write(std::string_view piece) {
  if (!is_streaming_ || client_has_gone()) co_return false;
  if (piece.empty() || !parser_->is_http_1_1()) co_return co_await send(piece, {});
  std::string chunk = fmt::format("{:x}\r\n", piece.size());
  if (piece.size() > quick_bytes) co_return co_await send(chunk, piece) && co_await send("\r\n", {});
  chunk.append(piece).append("\r\n");
  co_return co_await send(chunk, {});
}

Task<> Exchange::end_stream() {
  if (!std::exchange(is_streaming_, false) || !parser_->is_http_1_1()) co_return;
  co_await send("0\r\n\r\n", {});
}

bool Exchange::client_has_gone() const { return connection_->has_ended; }

void Exchange::watch_client(std::function<void()> notify) {
  connection_->on_end = std::move(notify);
  if (connection_->on_end && connection_->input.size() == parsed_) connection_->start_reading();
}

Task<bool> Exchange::finish() {
  if (status_ == 0 || is_streaming_) co_return false;
  if (parser_->is_done()) co_return !is_last_;
  // Closing with unread input resets the connection, and the client may then never see the response.
  const Alarm deadline(clock_, longest_discard, [this] { connection_->close(); });
  for (;; connection_->input.clear()) {
    const Alarm silence(clock_, silence_that_ends_discard, [this] { connection_->close(); });
    if (!co_await connection_->read_more()) co_return false;
  }
}

void Exchange::wind_down() {
  is_last_ = true;
  if (is_idle_) connection_->close();
  last_call_.emplace(clock_, last_call, [this] {
    if (!has_begun()) connection_->close();
  });
}

std::unique_ptr<ByteStream> Exchange::take_stream() { return std::move(connection_->stream); }

const std::string& Exchange::received() const { return connection_->input; }

}  // namespace confab::server
