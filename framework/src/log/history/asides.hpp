#pragma once

#include <confab/store.hpp>
#include <string_view>
#include <vector>

namespace confab {

constexpr std::string_view aside_suffix = "-aside";

/// The conversations in which a group's members were answered, or posts such as reminders ran, while this one waited
/// for an approval. The name alone does not make one: anybody may have chosen it.
Task<std::vector<Scope>> find_asides(Store& store, Scope conversation);

}  // namespace confab
