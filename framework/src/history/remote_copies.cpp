#include "history/remote_copies.hpp"

#include "history/conversations.hpp"
#include "providers/remote_objects.hpp"
#include "transcript/keys.hpp"

namespace confab {

Task<std::vector<RemoteCopy>> read_remote_copies(Store& store, std::string bot) {
  const std::string separator = '/' + std::string(remote_objects::root);
  std::vector<RemoteCopy> copies;
  StateReader state(store, Scope{.bot = std::move(bot)}, keys::provider_prefix);
  while (const StateEntry* entry = co_await state.next()) {
    const std::string key = entry->key.substr(keys::provider_prefix.size());
    // From the end, since a model's name may hold anything.
    const std::size_t at = key.rfind(separator);
    if (at == std::string::npos || key.size() <= at + 1 + remote_objects::prefix_size) continue;
    copies.push_back({*entry, key.substr(0, at), key.substr(at + 1, remote_objects::prefix_size),
                      key.substr(at + 1 + remote_objects::prefix_size)});
  }
  co_return copies;
}

}  // namespace confab
