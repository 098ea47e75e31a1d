#pragma once

#include <confab/hooks.hpp>
#include <functional>

namespace confab {

/// Makes one side call.
using SideCaller = std::function<Task<Reply>(Request)>;

/// Calls until the reply fits the request's `output` and `required_call`. Its usage is that of all tries.
Task<Reply> call_until_it_fits(SideCaller call, Request request);

/// See `Context::call_model_for_json`. `call` holds a reply to its request's `output`.
Task<Json> call_for_json(SideCaller call, Request request, Json schema);

}  // namespace confab
