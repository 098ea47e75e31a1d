#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/json_api.hpp"

/// Keeps a token from following an address that a message or a redirect gives.
namespace confab {

struct OwnHosts {
  /// Whether `address` is at the host and port of `url`, and no less secure; or has TLS and is within `domains`.
  [[nodiscard]] bool has(std::string_view address) const;

  /// As configured.
  std::string url;
  std::vector<std::string> domains;
};

/// Gets a file from one of `home`, through up to five redirects, none from https to http. `credentials` are sent until
/// one leads elsewhere. Returns the file, or the failure that `home` answered with; that of another host is thrown.
Task<ApiResponse> download_from(Network& network, const OwnHosts& home, std::string url, Headers credentials,
                                std::size_t max_bytes);

}  // namespace confab
