#pragma once

#include <confab/registry.hpp>

namespace confab::stores::postgres {

StoreType store_type();

}  // namespace confab::stores::postgres
