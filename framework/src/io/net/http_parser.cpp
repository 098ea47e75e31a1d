#include "io/net/http_parser.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <confab/error.hpp>
#include <cstring>

namespace confab {
namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

std::string request_head(std::string_view method, std::string_view target, std::string_view host,
                         const Headers& headers, std::size_t body_size) {
  const auto is_token = [](std::string_view text) {
    return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c < 0x7F && c != ':'; });
  };
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; };
  if (!is_token(method) || std::ranges::any_of(host, is_control)) {
    throw Error(Errc::invalid_input, "the HTTP method or host holds a character that HTTP does not allow");
  }

  std::string head;
  head.reserve(384);
  head.append(method).append(" ").append(target).append(" HTTP/1.1\r\nHost: ").append(host).append("\r\n");
  for (const auto& [name, value] : headers) {
    if (!is_token(name) || std::ranges::any_of(value, is_control)) {
      throw Error(Errc::invalid_input,
                  fmt::format("the HTTP header \"{}\" holds a line break or the like; check the key or value", name));
    }
    head.append(name).append(": ").append(value).append("\r\n");
  }
  if (body_size > 0 || method == "POST" || method == "PUT") {
    head.append("Content-Length: ").append(std::to_string(body_size)).append("\r\n");
  }
  return head.append("\r\n");
}

/// Moves the body's bytes to the front of the buffer, over their framing, so that many chunks make one piece.
class ResponseParser::Impl : public http::basic_parser<false> {
 public:
  Impl(std::vector<char>& buffer, std::size_t room, bool head_only) : buffer_(buffer) {
    eager(true);
    skip(head_only);
    header_limit(static_cast<std::uint32_t>(room));
    body_limit(boost::none);
  }

  int status_code = 0;
  Headers fields;
  std::size_t body_size = 0;

 private:
  std::size_t keep(string_view piece) {
    std::memmove(buffer_.data() + body_size, piece.data(), piece.size());
    body_size += piece.size();
    return piece.size();
  }

  void on_response_impl(int code, string_view, int, error_code&) override { status_code = code; }
  void on_field_impl(http::field field, string_view name, string_view value, error_code&) override {
    // A server may give each way to log in a line of its own, and `HttpResponse::header` has only the first.
    if (field == http::field::www_authenticate) {
      const auto first = std::ranges::find(fields, "www-authenticate", &Headers::value_type::first);
      if (first != fields.end()) {
        first->second.append(", ").append(value);
        return;
      }
    }
    std::string& lower = fields.emplace_back(name, value).first;
    std::ranges::transform(lower, lower.begin(), [](char c) { return c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c; });
  }
  std::size_t on_body_impl(string_view piece, error_code&) override { return keep(piece); }
  std::size_t on_chunk_body_impl(std::uint64_t, string_view piece, error_code&) override { return keep(piece); }
  void on_request_impl(http::verb, string_view, string_view, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  std::vector<char>& buffer_;
};

ResponseParser::ResponseParser(std::vector<char>& buffer, bool head_only, std::size_t room)
    : buffer_(buffer),
      room_(std::max(room, buffer.size())),
      impl_(std::make_unique<Impl>(buffer, room_, head_only)),
      head_only_(head_only) {}

ResponseParser::~ResponseParser() = default;

std::span<char> ResponseParser::free_space() {
  if (filled_ == buffer_.size()) buffer_.resize(std::min(2 * filled_, room_));
  std::memmove(buffer_.data(), buffer_.data() + parsed_, filled_ - parsed_);
  filled_ -= std::exchange(parsed_, 0);
  if (filled_ == buffer_.size()) throw Error(Errc::bad_response, "the server's HTTP headers are too large");
  return std::span(buffer_).subspan(filled_);
}

void ResponseParser::received(std::size_t count) {
  filled_ += count;
  while (parsed_ < filled_ && !impl_->is_done()) {
    error_code error;
    parsed_ += impl_->put(boost::asio::buffer(buffer_.data() + parsed_, filled_ - parsed_), error);
    if (error == http::error::need_more) return;
    if (error) {
      throw Error(Errc::bad_response,
                  fmt::format("the answer is not valid HTTP ({}); check the URL's scheme and port", error.message()));
    }
    const bool interim = impl_->is_header_done() && status() / 100 == 1 && status() != 101;
    if (interim) impl_ = std::make_unique<Impl>(buffer_, room_, head_only_);
  }
}

bool ResponseParser::closed() {
  if (!impl_->got_some()) return false;
  error_code error;
  impl_->put_eof(error);
  return !error;
}

std::string_view ResponseParser::take_body() { return {buffer_.data(), std::exchange(impl_->body_size, 0)}; }

bool ResponseParser::has_head() const { return impl_->is_header_done(); }
bool ResponseParser::is_done() const { return impl_->is_done(); }
bool ResponseParser::is_reusable() const { return is_done() && impl_->keep_alive() && parsed_ == filled_; }
int ResponseParser::status() const { return impl_->status_code; }
const Headers& ResponseParser::headers() const { return impl_->fields; }

}  // namespace confab
