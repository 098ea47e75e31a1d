#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <optional>
#include <string>
#include <vector>

#include "log/history/erasure.hpp"

namespace confab {

/// What deleting one conversation would do, were it done now.
struct DeletionPreview {
  struct Fact {
    /// The name under which it is kept.
    std::string person;
    std::string text;
  };

  /// Whether that message would be erased.
  [[nodiscard]] bool takes(const Scope& conversation, Seq seq) const;

  /// The conversation itself, if it exists, its side conversations, and the automatic forks of these; each once.
  std::vector<ErasedConversation> conversations;
  /// Those that were learned there, and the earlier ones that they had replaced, which return.
  std::vector<Fact> erased_facts;
  std::vector<Fact> returning_facts;
  /// By name, which an image may lack. A file stays while another message or an upload refers to it.
  std::vector<std::string> erased_files;
  std::vector<std::string> staying_files;
  /// What models' services keep.
  std::size_t remote_copies = 0;
};

/// It writes nothing. Facts that were last added before `cutoff` have expired, and are left out.
Task<DeletionPreview> preview_deletion(Environment& environment, Store& store, Scope conversation,
                                       std::optional<Time> cutoff);

}  // namespace confab
