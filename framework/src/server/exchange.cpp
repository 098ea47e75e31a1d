#include "server/exchange.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <confab/text.hpp>
#include <locale>

#include "support/json_writer.hpp"

namespace confab::server {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

/// An `Alarm` bounds the reads together, so each of them needs no limit of its own.
constexpr Duration unlimited = std::chrono::hours(24);
constexpr Duration longest_discard = std::chrono::seconds(1);
using ReadBuffer = std::array<char, 4 * limits::kib>;

class RequestParser : public http::basic_parser<true> {
 public:
  RequestParser(IncomingRequest& request, const RequestLimits& limits) : request_(request), limits_(limits) {
    header_limit(static_cast<std::uint32_t>(limits.head_bytes));
    body_limit(limits.body_bytes);
  }

  error_code parse_received() {
    const std::string& bytes = request_.received;
    error_code error;
    while (!error && !is_done() && parsed_ < bytes.size()) {
      const bool had_head = is_header_done();
      parsed_ += put(boost::asio::buffer(bytes) + parsed_, error);
      // Beast applies its limit to each call, not to their sum.
      if (!had_head && (is_header_done() ? parsed_ : bytes.size()) > limits_.head_bytes) {
        return http::error::header_limit;
      }
    }
    // The framing of chunks must not be a way round the limit.
    if (!is_done() && bytes.size() > limits_.head_bytes + 2 * limits_.body_bytes) return http::error::body_limit;
    return error == http::error::need_more ? error_code() : error;
  }

 private:
  std::size_t keep(string_view piece) {
    request_.body.append(piece.data(), piece.size());
    return piece.size();
  }

  void on_request_impl(http::verb, string_view method, string_view target, int, error_code&) override {
    request_.method = std::string(method);
    request_.path = std::string(target.substr(0, target.find('?')));
  }
  void on_field_impl(http::field, string_view name, string_view value, error_code&) override {
    boost::to_lower(request_.headers.emplace_back(name, value).first, std::locale::classic());
  }
  std::size_t on_body_impl(string_view piece, error_code&) override { return keep(piece); }
  std::size_t on_chunk_body_impl(std::uint64_t, string_view piece, error_code&) override { return keep(piece); }
  void on_response_impl(int, string_view, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  IncomingRequest& request_;
  const RequestLimits& limits_;
  std::size_t parsed_ = 0;
};

std::pair<int, Error> refusal_for(const error_code& fault, const RequestLimits& limits) {
  if (fault == http::error::header_limit) {
    return {431, Error(Errc::too_large, fmt::format("a request's headers may have {} bytes", limits.head_bytes))};
  }
  if (fault == http::error::body_limit) {
    return {413, Error(Errc::too_large, fmt::format("a request's body may have {} bytes", limits.body_bytes))};
  }
  return {400, Error(Errc::invalid_input, fmt::format("the request is not plain HTTP/1.1: {}", fault.message()))};
}

/// Returns 0 once the stream has ended, or was closed at a deadline.
Task<std::size_t> read_some(ByteStream& stream, ReadBuffer& buffer, Clock& clock) {
  try {
    co_return co_await stream.read_some(buffer, clock, unlimited);
  } catch (const Error&) {
    co_return 0;
  }
}

}  // namespace

std::optional<std::string_view> IncomingRequest::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &Headers::value_type::first);
  if (found == headers.end()) return std::nullopt;
  return found->second;
}

Task<bool> Exchange::read_request() {
  RequestParser parser(request_, limits_);
  error_code fault;
  {
    const Alarm deadline(clock_, limits_.patience, [this] { stream_->close(); });
    ReadBuffer buffer;
    while (!fault && !parser.is_done()) {
      const std::size_t count = co_await read_some(*stream_, buffer, clock_);
      if (count == 0) co_return false;
      request_.received.append(buffer.data(), count);
      fault = parser.parse_received();
    }
  }
  if (!fault) co_return true;
  const auto [status, error] = refusal_for(fault, limits_);
  co_await refuse(status, error);
  co_await discard_input();
  co_return false;
}

/// Closing with unread input resets the connection, and the client may then never see the response.
Task<> Exchange::discard_input() {
  const Alarm deadline(clock_, longest_discard, [this] { stream_->close(); });
  ReadBuffer buffer;
  while (co_await read_some(*stream_, buffer, clock_) > 0) {
  }
}

Task<> Exchange::respond(int status, std::string json, Headers headers) {
  std::string head = fmt::format(
      "HTTP/1.1 {} {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\nCache-Control: no-store\r\n"
      "X-Content-Type-Options: nosniff\r\nConnection: close\r\n",
      status, std::string(http::obsolete_reason(static_cast<http::status>(status))), json.size());
  for (const auto& [name, value] : headers) head += fmt::format("{}: {}\r\n", name, value);
  head += "\r\n";
  if (request_.method == "HEAD") json.clear();
  co_await stream_->write_all(head, json, clock_, limits_.patience);
}

Task<> Exchange::refuse(int status, Error error) {
  JsonWriter body;
  body.begin_object().key("error").begin_object();
  body.field("code", to_string(error.code())).field("message", valid_utf8(error.what()));
  body.end_object().end_object();
  Headers headers;
  if (status == 401) headers.emplace_back("WWW-Authenticate", "Bearer");
  co_await respond(status, body.take(), std::move(headers));
}

}  // namespace confab::server
