#pragma once

#include <confab/store.hpp>
#include <string>
#include <vector>

/// What confab/store.hpp asks of arguments. A breach throws `invalid_input`, or `too_large` past a limit.
namespace confab::stores {

void check_scope(const Scope& scope);
void check_conversation(const Scope& conversation);
void check_writes(const std::vector<StateWrite>& writes);
void check_append(const Append& append);

/// For errors, as in `conversation "default" of "local"`.
std::string describe(const Scope& conversation);

}  // namespace confab::stores
