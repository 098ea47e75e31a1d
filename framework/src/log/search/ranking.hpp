#pragma once

#include <span>
#include <vector>

#include "log/search/candidates.hpp"
#include "log/search/search.hpp"

namespace confab {

struct RankedCandidate {
  const Candidate* candidate = nullptr;
  /// Grows with how much of the query is in and around it. It compares only with others for the same query.
  double score = 0;
  /// It has none of the query's words, and is not near in meaning.
  bool is_nearby = false;
  /// What a nearby one lost by being held behind matches. It orders those that are held behind the same.
  double held_back = 0;
  /// The share of the query, from 0 to 1 and with rare and telling words counting more, that its statements hold.
  double stated = 0;
  /// The same for all of it, with a question that it answers, and at half weight its neighbours. Being of a date that
  /// the query names adds to it.
  double covered = 0;
};

/// Of equal ones, the newer comes first.
void sort_by_score(std::vector<RankedCandidate>& ranked);

/// Best first. It leaves out those that neither match nor stand near a match of their own sitting.
Task<std::vector<RankedCandidate>> rank_candidates(std::span<const Candidate> candidates, const Topic& topic,
                                                   const MessageTest& may_lend);

}  // namespace confab
