#pragma once

#include <confab/hooks.hpp>
#include <cstddef>
#include <span>

#include "learn.hpp"

namespace confab::memory {

/// Learns from as many of the first `messages` as fit one call of the model, and gives their number, which is at least
/// 1. Those that are no longer in the archive are passed over.
Task<std::size_t> learn_from_first(Context& context, const Learning& learning, std::span<const QuoteSource> messages);

}  // namespace confab::memory
