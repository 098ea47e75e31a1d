#pragma once

#include <confab/network.hpp>
#include <confab/text.hpp>
#include <cstddef>
#include <initializer_list>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// Calling a service that speaks JSON, and reading what strangers may have written.
namespace confab {

/// The `idle_timeout` for sending a file, all of which must go out within one wait.
constexpr Duration upload_patience = std::chrono::minutes(5);

struct ApiResponse {
  /// Null unless the body is JSON.
  [[nodiscard]] Json json() const;
  /// Empty unless it was asked for, and sent.
  [[nodiscard]] std::string header(std::string_view name) const;

  int status = 0;
  std::string body;
  std::optional<Duration> retry_after;
  /// Where a redirect leads, or empty.
  std::string location;
  Headers headers;
};

/// Null unless `text` is JSON.
Json lenient_json(std::string_view text);

/// Sends `body` as JSON unless it is null. Throws `too_large` for an answer of more than `max_bytes`.
/// `wanted_headers` are in lower case.
Task<ApiResponse> call_api(Network& network, HttpRequest request, Json body, std::size_t max_bytes,
                           std::vector<std::string> wanted_headers = {});

/// Without its final slashes, so that a path can follow.
std::string base_url(std::string url);

/// The value at `path`; null if there is none.
const Json& field(const Json& value, std::initializer_list<const char*> path);
/// A string or an integer as text; empty for anything else.
std::string text_field(const Json& value, std::initializer_list<const char*> path);

}  // namespace confab
