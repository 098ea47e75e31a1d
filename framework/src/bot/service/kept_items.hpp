#pragma once

#include <confab/kept.hpp>
#include <optional>
#include <string>
#include <vector>

#include "bot/service/door.hpp"
#include "log/history/deletion_preview.hpp"

/// What plugins keep about a person; see kept.hpp. `owner` names any of that person's ids.
namespace confab {

struct KeptView {
  /// Valid as long as the door.
  const KeptList* list = nullptr;
  std::vector<KeptItem> items;
  /// Why there are none, if its plugin failed. The other lists do not depend on it.
  std::optional<Error> fault;
};

/// One item, as a caller names it.
struct KeptTarget {
  std::string list;
  std::string id;
  /// If given, and the item no longer has this `version_of`, the call is refused as stale.
  std::optional<std::string> version;
};

/// Changes when the item's text does, and when another takes its id after the person's erasure.
std::string version_of(const KeptItem& item);

bool has_kept_lists(const Door& bot);
Task<std::vector<KeptView>> read_kept(Door bot, Scope owner);
/// These throw `not_found` for an unknown list or item, and `refused` for what the list does not offer.
Task<KeptItem> find_kept(Door bot, Scope owner, KeptTarget target);
Task<> correct_kept(Door bot, Scope owner, KeptTarget target, std::string text);
Task<> remove_kept(Door bot, Scope owner, KeptTarget target);

struct DeletionOutlook {
  /// The facts of other people have no text in it.
  DeletionPreview preview;
  /// Of the owner's items, those that came from what would be erased, and outlast it.
  std::vector<KeptView> staying;
};

/// Throws `not_found` if there is no such conversation. It writes nothing.
Task<DeletionOutlook> foresee_deletion(Door bot, Scope conversation);

}  // namespace confab
