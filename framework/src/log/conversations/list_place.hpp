#pragma once

#include <confab/environment.hpp>
#include <optional>

namespace confab {

/// Where a conversation stands in the lists of index_keys.hpp.
struct ListPlace {
  Time time;
  bool awaits_approval = false;
  /// False for one that an earlier release wrote, and whose place follows from its records.
  bool is_stored = true;

  bool operator==(const ListPlace&) const = default;
};

/// What the holder of a conversation knows of the mark that it last wrote; see recent_marks.hpp.
struct OwnMark {
  /// Nothing before its first.
  std::optional<Time> time;
  bool awaits_approval = false;
  /// The turn has been open ever since, so the mark is still there.
  bool stands = false;
};

}  // namespace confab
