#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <optional>
#include <string>

/// Erasure's part in the keys of index_keys.hpp: in the end, none names what has been erased.
namespace confab {

/// In place of `Store::erase`. In a store that is in use, it is for one conversation whose erasure is claimed.
/// For an owner, `erase_index_leftovers` must follow.
Task<> erase_indexed(Store& store, Scope scope);
/// Removes the keys that name what is no longer there, of a bot or an owner. With `before`, only what an erasure by
/// age leaves.
Task<> erase_index_leftovers(Store& store, Scope within, std::optional<Time> before);
/// Does what `erase_indexed` had left to do for the conversations whose erasure a crash has cut short.
Task<> finish_unlisting(Store& store, std::string bot);

}  // namespace confab
