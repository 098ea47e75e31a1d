#pragma once

#include <confab/store.hpp>
#include <string>
#include <vector>

#include "log/transcript/record.hpp"

/// These find a turn whether it stands or not, and give no records if there is none.
namespace confab::channels {

/// The last one that began at or before record `seq`.
Task<std::vector<Record>> read_turn_at(Store& store, Scope conversation, Seq seq);
/// The first one behind record `after` that a message with this id opened.
Task<std::vector<Record>> read_turn_opened_by(Store& store, Scope conversation, std::string id, Seq after);

}  // namespace confab::channels
