#pragma once

#include <confab/store.hpp>
#include <optional>
#include <vector>

#include "postgres/query.hpp"

namespace confab::stores::postgres {

/// The arguments of the SQL function `write`, after those of its fence.
struct WriteArguments {
  /// Each once.
  std::vector<Scope> scopes;
  std::vector<Parameter> parameters;
};

/// `append` may be null. None if `state` expects two different values of one key.
std::optional<WriteArguments> arguments_of_write(const Append* append, const std::vector<StateWrite>& state);

}  // namespace confab::stores::postgres
