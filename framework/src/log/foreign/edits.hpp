#pragma once

#include <confab/store.hpp>
#include <vector>

#include "log/foreign/format.hpp"

/// A message that was edited in place is imported once more, as one on another branch is.
namespace confab::foreign {

/// Whether its words are in none of `versions`, the records that were made of it. False if one of those was erased.
Task<bool> is_new_version(Store& store, Scope conversation, std::vector<Seq> versions, const Said& said);
/// Also takes away its files, which came with the first version.
void mark_as_edited(Said& said);

}  // namespace confab::foreign
