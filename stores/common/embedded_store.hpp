#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <memory>

#include "common/engine.hpp"
#include "search/index_file.hpp"

namespace confab::stores {

/// A store that runs `engine` on the workers of `environment`, where concurrent writes share a commit.
/// With no environment, for an engine that never blocks, calls run at once.
std::unique_ptr<Store> make_embedded_store(std::unique_ptr<Engine> engine, Access access, Environment* environment,
                                           std::unique_ptr<IndexFile> index_file = std::make_unique<IndexFile>());

}  // namespace confab::stores
