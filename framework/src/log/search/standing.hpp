#pragma once

#include "log/search/nearness.hpp"

namespace confab {

/// By how many deviations `cosine` is above what is usual for this query, whatever the model. It holds for a handful of
/// messages too.
double standing_of(double cosine, const Nearness& meaning);

/// The standing that the nearest of all reaches by chance, when none has to do with the query.
double chance_standing(const Nearness& meaning);

}  // namespace confab
