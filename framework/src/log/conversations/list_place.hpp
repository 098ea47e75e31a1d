#pragma once

#include <confab/environment.hpp>

namespace confab {

/// Where a conversation stands in the lists of index_keys.hpp.
struct ListPlace {
  Time time;
  bool awaits_approval = false;
  /// False for one that an earlier release wrote, and whose place follows from its records.
  bool is_stored = true;

  bool operator==(const ListPlace&) const = default;
};

}  // namespace confab
