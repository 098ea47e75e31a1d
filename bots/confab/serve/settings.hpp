#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "io/server/listener.hpp"

namespace confab::serve {

/// The files of one message in base64, and a little for its words.
constexpr std::size_t default_body_bytes = 88 * limits::mib;
static_assert(default_body_bytes > limits::files_bytes / 3 * 4 + limits::mib);

/// The command line of `confab serve`.
struct Settings {
  std::vector<std::filesystem::path> bot_files;
  server::ListenAddress address{.port = 8600};
  bool no_auth = false;
  bool keeps_chats = false;
  /// Those whose pages may call with a key, as `plain_origin` gives them.
  std::vector<std::string> allowed_origins;
  /// Empty for the address that it listens on.
  std::string advertised_url;
  /// Both, or neither.
  std::filesystem::path tls_certificate;
  std::filesystem::path tls_key;

  server::RequestLimits limits{
      .body_bytes = default_body_bytes, .patience = std::chrono::seconds(30), .keep_alive = std::chrono::seconds(75)};
  std::size_t max_connections = 10'000;
  std::size_t requests_per_minute = 600;
  Duration drain_time = std::chrono::seconds(60);
};

}  // namespace confab::serve
