#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "bot/service/door.hpp"

/// An edited message goes on in a conversation of its own, a branch, so the one that it came from stays as it is.
namespace confab {

/// Makes `target` a copy of `source` up to the end of turn `after`, which is 0 for none of it, with the model that is
/// chosen there now. Does nothing if it is that branch already, and throws `already_exists` if it is something else.
Task<> branch_off(Door bot, Scope source, Scope target, std::uint64_t after);

/// For each turn after which branches part from this conversation, or it from them: their ids and its own, oldest
/// first. Those that are deleted are left out, and with them the ones to which only they led.
Task<std::map<std::uint64_t, std::vector<std::string>>> read_branches(Door bot, Scope conversation);

}  // namespace confab
