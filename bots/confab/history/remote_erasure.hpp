#pragma once

#include <confab/registry.hpp>
#include <filesystem>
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

/// Deletes what model services keep of the conversations that `erasure` will touch, by the models in `bot_file`.
/// A dry run reads no key and calls no service.
Task<RemoteErasure> erase_remote_copies(Environment& environment, const Registry& registry,
                                        const std::filesystem::path& bot_file, Store& store, const Erasure& erasure);

/// As in "openai-responses api.openai.com": a maker without its model.
std::string service_of(const std::string& maker);

}  // namespace confab
