#pragma once

#include <confab/message.hpp>
#include <confab/store.hpp>
#include <string>
#include <vector>

#include "bot/service/door.hpp"

namespace confab::cli {

/// The end of a conversation, for someone who returns to it. Both lists have the oldest first.
struct Recap {
  struct Entry {
    Role role = Role::user;
    /// One printable line.
    std::string text;
  };

  std::vector<Entry> entries;
  /// There are messages before `entries`.
  bool has_earlier = false;
  /// The user's latest messages in full, for the Up key.
  std::vector<std::string> sent;
};

/// Reads a bounded number of messages, however long the conversation is.
Task<Recap> read_recap(const Door& bot, Address address);

/// What operators wrote between the user's last two messages, in full and under their names.
Task<std::string> read_operators_words(const Door& bot, Address address);

}  // namespace confab::cli
