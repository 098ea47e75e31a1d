#pragma once

#include <memory>

#include "openai/request.hpp"
#include "openai/response.hpp"

namespace confab::openai {

struct Started {
  Response response;
  /// Null for a request that was repeated under its key.
  std::shared_ptr<Progress> live;
};

/// Finds or makes the request's conversation, and returns once its input is stored there, behind the turns that were
/// waiting. The turn then goes on, whatever becomes of the call.
Task<Started> start_response(serve::Call& call, TurnRequest request);

/// For a client that waits for the whole answer: throws if the response has failed.
void throw_if_failed(const Response& response, bool is_stored);

}  // namespace confab::openai
