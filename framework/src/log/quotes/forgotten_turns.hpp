#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "log/quotes/forgettings.hpp"

namespace confab {

/// Tells which stored messages a forgotten fact keeps from being quoted: those that repeat it, all of each turn that
/// it came from, in whatever words, and those that give it away. It reads a turn only if that may be one, and remembers
/// what it has read.
class ForgottenTurns {
 public:
  /// `forgettings` are those of the conversation's owner.
  Task<bool> hide(Store& store, const Forgettings& forgettings, const Scope& conversation, const Message& message);

 private:
  struct Traits {
    Time start;
    /// None if the user's message has been erased by itself.
    std::vector<TurnMark> messages;
    /// It may say again what was undone, as a retry does.
    bool follows_retraction = false;
    /// The facts that its tools added.
    std::vector<QuoteSource> facts;

    void add(const Record& record);
    [[nodiscard]] bool gave(const Forgetting& forgetting, std::uint64_t turn) const;
  };

  static Task<Traits> read_traits(Store& store, const Scope& conversation, const Message& message);

  std::map<std::pair<Scope, std::uint64_t>, Traits> turns_;
};

}  // namespace confab
