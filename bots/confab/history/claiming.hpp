#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>

#include "history/erasure.hpp"

namespace confab {

/// For a store that no bot of this process uses: claims the conversation, waiting for a turn that another is running.
Exclusively by_claiming(Environment& environment, Store& store);

}  // namespace confab
