#pragma once

#include <confab/hooks.hpp>
#include <functional>

namespace confab {

/// See `Context::call_model_for_json`. `call` makes one side call.
Task<Json> call_for_json(std::function<Task<Reply>(Request)> call, Request request, Json schema);

}  // namespace confab
