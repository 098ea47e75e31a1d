#pragma once

#include <confab/store.hpp>
#include <cstdint>
#include <vector>

namespace confab {

/// Streams the conversations within `selection` to stdout, as a table or as JSON lines. Returns how many there are.
Task<std::uint64_t> print_conversations(Store& store, std::vector<Scope> selection, bool json);

}  // namespace confab
