#include "serve/cors.hpp"

#include <algorithm>
#include <utility>

namespace confab::serve {

bool is_from_one_of(const server::IncomingRequest& request, const std::vector<std::string>& origins) {
  return std::ranges::count(origins, request.header("origin").value_or("")) > 0;
}

Headers cors_headers(const server::IncomingRequest& request, const std::vector<std::string>& origins) {
  if (origins.empty()) return {};
  Headers headers{{"Vary", "Origin"}};
  if (!is_from_one_of(request, origins)) return headers;
  headers.emplace_back("Access-Control-Allow-Origin", request.header("origin").value_or(""));
  headers.emplace_back("Access-Control-Expose-Headers", "*");
  return headers;
}

bool is_preflight(const server::IncomingRequest& request) {
  return request.method == "OPTIONS" && request.header("origin") && request.header("access-control-request-method");
}

Task<> agree_to_preflight(server::Exchange& exchange) {
  const server::IncomingRequest& request = exchange.request();
  Headers headers{{"Access-Control-Max-Age", "600"}};
  for (const auto& [asked, granted] :
       {std::pair("access-control-request-method", "Access-Control-Allow-Methods"),
        std::pair("access-control-request-headers", "Access-Control-Allow-Headers"),
        std::pair("access-control-request-private-network", "Access-Control-Allow-Private-Network")}) {
    if (const auto value = request.header(asked)) headers.emplace_back(granted, *value);
  }
  return exchange.respond(204, "", std::move(headers));
}

}  // namespace confab::serve
