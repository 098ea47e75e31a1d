#pragma once

#include <span>
#include <vector>

#include "log/search/candidates.hpp"
#include "log/search/search.hpp"

namespace confab {

struct RankedCandidate {
  const Candidate* candidate = nullptr;
  /// As in `ScoredHit`.
  double score = 0;
  bool is_nearby = false;
  /// What a nearby one lost by being held behind its match. It orders those that are held behind the same.
  double held_back = 0;
};

/// Best first. It leaves out those that neither match nor stand near a match of their own sitting.
Task<std::vector<RankedCandidate>> rank_candidates(std::span<const Candidate> candidates, const Topic& topic,
                                                   const MessageTest& may_lend);

}  // namespace confab
