#include "log/search/damage.hpp"

namespace confab {

void pass_over_damage(const Scope& conversation, const Error& error, const OnDamage& on_damage) {
  if (error.code() != Errc::store_unreadable || !on_damage) throw Error(error);
  on_damage(conversation, error);
}

Task<std::vector<std::vector<StoredRecord>>> read_each_undamaged(Store& store, const std::vector<RecordRead>& reads,
                                                                 OnDamage on_damage) {
  try {
    co_return co_await store.read_each(reads);
  } catch (const Error& error) {
    if (error.code() != Errc::store_unreadable) throw;
  }
  std::vector<std::vector<StoredRecord>> pages(reads.size());
  for (std::size_t at = 0; at < reads.size(); ++at) {
    try {
      pages[at] = co_await store.read(reads[at].conversation, reads[at].range);
    } catch (const Error& error) {
      pass_over_damage(reads[at].conversation, error, on_damage);
    }
  }
  co_return pages;
}

}  // namespace confab
