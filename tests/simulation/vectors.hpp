#pragma once

#include <confab/store.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "log/transcript/record.hpp"
#include "simulation/world.hpp"

namespace confab::simulation {

constexpr std::string_view embedding_model = "embedder";

/// The answer to a request of `/embeddings`. Each text has a vector of its own, so the checker can tell whose one is.
std::string embeddings_for(std::string_view request);

/// Each stored vector is that of a standing message's text, and each such message up to the stored progress has its
/// vectors, unless it may have been forgotten.
Task<> check_vectors(World& world, Store& store, const Scope& conversation, const std::vector<Record>& records,
                     bool may_forget);

}  // namespace confab::simulation
