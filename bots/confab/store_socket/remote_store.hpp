#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <memory>

#include "config/config.hpp"

namespace confab::store_socket {

/// Opens the bot's store for writing. If this user's `confab serve` holds it, the result is a shared store whose calls
/// go through that server, or through the next one once that has stopped; between the two they throw `store_failed`.
/// Any other holder is named by `store_locked`.
Task<std::unique_ptr<Store>> open_for_writing(Environment& environment, const Config& config);

}  // namespace confab::store_socket
