#pragma once

#include <confab/quote.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "bot/service/door.hpp"

/// What a turn's notes and results quoted, and where what is kept about a person came from.
///
/// A source that is forgotten, erased or expired is gone. So is one that the conversation's owner could not have been
/// quoted, since an import may have brought any reference.
namespace confab {

struct SourceView {
  enum class Kind : std::uint8_t {
    fact,
    message,
    /// A passage of a file that was sent.
    file,
    /// A passage of one of a plugin's `Documents`.
    document,
  };

  /// The quoted words with what stands around them, or a neighbour, which has only `before`.
  struct Stretch {
    /// A passage's place, or a message's role.
    std::string label;
    std::string before;
    std::string quoted;
    std::string after;
  };

  Kind kind = Kind::message;
  /// Then all that follows is empty.
  bool is_gone = true;
  /// What was quoted.
  std::string text;
  /// Zero for a document, and for a fact of the first release.
  Time time;
  std::string file;
  std::string place;
  /// Of the message itself, or of the one that brought the file or the fact, if that is still there.
  std::optional<Scope> conversation;
  /// Empty for a conversation of someone else, such as a group.
  std::string title;
  std::uint64_t turn = 0;
  Seq seq = 0;
  Role role = Role::user;
  /// In reading order, and only from the functions that say so. There is no way to ask for more than this.
  std::vector<Stretch> surroundings;
};

/// Both throw `not_found` unless a person is shown that turn.
Task<std::vector<SourceView>> read_turn_sources(Door bot, Scope conversation, std::uint64_t turn);
/// One of those, counted from 0, with its surroundings.
Task<SourceView> open_turn_source(Door bot, Scope conversation, std::uint64_t turn, std::size_t index);

/// The message `origin`, if it is in a conversation of the person who has the id `owner.owner`, or they wrote it. In
/// someone else's conversation it has no neighbours.
Task<SourceView> read_origin(Door bot, Scope owner, QuoteSource origin, bool with_surroundings);

}  // namespace confab
