#pragma once

#include <string>
#include <vector>

#include "io/server/exchange.hpp"

/// Letting pages of other origins call the server. No cookie counts here, so none is ever allowed.
namespace confab::serve {

bool is_from_one_of(const server::IncomingRequest& request, const std::vector<std::string>& origins);
/// What lets the request's page read the response, if it is from one of `origins`.
Headers cors_headers(const server::IncomingRequest& request, const std::vector<std::string>& origins);

/// Whether a browser is asking if it may send a request. It asks without that request's key.
bool is_preflight(const server::IncomingRequest& request);
/// Agrees to any method and header, since the request itself is checked when it comes.
Task<> agree_to_preflight(server::Exchange& exchange);

}  // namespace confab::serve
