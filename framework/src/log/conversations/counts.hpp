#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "log/transcript/record.hpp"

/// The stored form of daily figures: whole numbers by name, so that what was added can be taken away exactly.
namespace confab {

/// Owner scope, followed by a day in UTC: the `ModelCounts` of that owner's unstored turns, without their calls.
inline const std::string ended_prefix = "ended/";

/// Zeros are left out.
using Counts = std::map<std::string, std::int64_t, std::less<>>;
using ModelCounts = std::map<std::string, Counts>;

/// Costs are counted in billionths.
constexpr double cost_units = 1e9;
/// Followed by a number of milliseconds.
constexpr std::string_view first_word_prefix = "ms/";

ModelCounts counts_of(const Call& call);
/// Without its calls. Empty for a turn that no model had a part in, such as an imported one, unless it failed.
ModelCounts counts_of(const TurnEnd& end);
/// Whether it adds to any.
bool has_counts(const Record& record);
void add_counts(ModelCounts& sum, const ModelCounts& more, std::int64_t times = 1);

/// Absent and empty stand for each other.
ModelCounts decode_counts(const std::optional<std::string>& stored);
std::optional<std::string> encode_counts(const ModelCounts& counts);

/// The write that adds `more` to a key, unless someone else changes that first.
Task<StateWrite> adding_counts(Store& store, Scope scope, std::string key, const ModelCounts& more);

}  // namespace confab
