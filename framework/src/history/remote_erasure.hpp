#pragma once

#include <confab/provider.hpp>
#include <string>
#include <vector>

#include "history/erasure.hpp"
#include "history/remote_copies.hpp"

namespace confab {

struct RemoteErasure {
  std::size_t deleted = 0;
  /// They stay listed, and a later erasure of the same selection tries them again.
  std::vector<RemoteCopy> remaining;
  /// Why, unless it was a dry run.
  std::string cause;
};

/// What model services keep of the conversations that `erasure` is about to touch. Unless it is a dry run, these are
/// marked, so that a later erasure still finds them.
Task<std::vector<RemoteCopy>> condemn_remote_copies(Store& store, const Erasure& erasure);

/// Deletes each copy through a provider of its service.
Task<RemoteErasure> delete_remote_copies(Environment& environment, Store& store, std::string bot,
                                         std::vector<RemoteCopy> copies, std::vector<Provider*> providers);

/// As in "openai-responses api.openai.com": a maker without its model.
std::string service_of(const std::string& maker);

}  // namespace confab
