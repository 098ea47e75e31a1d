#pragma once

#include <confab/error.hpp>
#include <confab/store.hpp>
#include <functional>
#include <vector>

/// One damaged conversation must not keep a search from the others.
namespace confab {

/// Told of a conversation that is passed over. It may throw.
using OnDamage = std::function<void(const Scope& conversation, const Error& error)>;
inline void ignore_damage(const Scope& /*conversation*/, const Error& /*error*/) {}

/// For a catch block around the reading of one conversation. Throws `error` on unless it tells of damage.
void pass_over_damage(const Scope& conversation, const Error& error, const OnDamage& on_damage);

/// As `Store::read_each`, with an empty page for each read that meets damage.
Task<std::vector<std::vector<StoredRecord>>> read_each_undamaged(Store& store, const std::vector<RecordRead>& reads,
                                                                 OnDamage on_damage);

}  // namespace confab
