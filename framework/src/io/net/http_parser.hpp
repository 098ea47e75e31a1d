#pragma once

#include <confab/network.hpp>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "io/net/url.hpp"

namespace confab {

/// The head of a request, up to its blank line. Throws `invalid_input` for what would break out of its line.
std::string request_head(std::string_view method, std::string_view target, std::string_view host,
                         const Headers& headers, std::size_t body_size);

/// Reads one HTTP/1.1 response from a buffer that the caller fills. Does no I/O.
class ResponseParser {
 public:
  /// `buffer` holds no bytes yet, and doubles up to `room` when a read fills it. The larger size limits the response's
  /// head.
  ResponseParser(std::vector<char>& buffer, bool head_only, std::size_t room = 0);
  ~ResponseParser();

  /// Where the next bytes go. This ends the life of the last piece of the body.
  std::span<char> free_space();
  /// Parses `count` new bytes. Throws `bad_response`.
  void received(std::size_t count);
  /// The peer has closed the connection. Returns whether that is how this response ends.
  bool closed();
  /// The part of the body that was parsed and not yet taken, without its framing.
  std::string_view take_body();

  [[nodiscard]] bool has_head() const;
  [[nodiscard]] bool is_done() const;
  /// Whether the connection can carry another request now.
  [[nodiscard]] bool is_reusable() const;
  [[nodiscard]] int status() const;
  /// Names are in lower case.
  [[nodiscard]] const Headers& headers() const;

 private:
  class Impl;

  std::vector<char>& buffer_;
  std::size_t room_;
  std::unique_ptr<Impl> impl_;
  bool head_only_;
  std::size_t parsed_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace confab
