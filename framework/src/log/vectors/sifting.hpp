#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>

namespace confab {

/// Removes the vectors of the messages that may no longer be quoted, unless that has been done since `forgotten`, the
/// owner's latest forgetting. It needs no service, and goes on from where an earlier call was broken off.
Task<> sift_vectors(Environment& environment, Store& store, const Scope& conversation, Time forgotten);

}  // namespace confab
