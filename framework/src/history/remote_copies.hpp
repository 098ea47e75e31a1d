#pragma once

#include <confab/store.hpp>
#include <string>
#include <vector>

namespace confab {

/// An entry in the providers' lists of what their services keep; see providers/remote_objects.hpp.
struct RemoteCopy {
  StateEntry entry;
  /// The `ProviderRules::maker` that listed it.
  std::string maker;
  /// `remote_objects::prefix_for` its conversation.
  std::string prefix;
  std::string object;
};

/// All that the bot's providers have listed.
Task<std::vector<RemoteCopy>> read_remote_copies(Store& store, std::string bot);

}  // namespace confab
