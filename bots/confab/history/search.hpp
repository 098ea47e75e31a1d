#pragma once

#include <confab/search.hpp>

namespace confab {

/// Writes each hit on stdout, and returns how many there were.
Task<std::size_t> print_hits(Store& store, std::vector<Scope> selection, SearchQuery query, bool json);

}  // namespace confab
