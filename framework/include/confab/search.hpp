#pragma once

#include <confab/message.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// Which of a query's words a message must hold.
enum class Match : std::uint8_t { all, any };

struct SearchQuery {
  /// Plain text, never syntax. Case and accents do not count.
  std::string text;
  Match match = Match::all;
  std::size_t limit = 20;
  /// Also finds the messages that tell of a forgotten fact. For hits that a person sees, and no model.
  bool with_forgotten = false;
  /// If false, a long backlog is indexed in the background, and what is ready is searched.
  bool waits_for_index = true;
};

/// The different words of `text`, split and folded as a search does.
std::set<std::string> search_words(std::string_view text);

/// A message of a user or of the assistant that a search found.
struct Hit {
  Scope conversation;
  Seq seq = 0;
  std::uint64_t turn = 0;
  Role role = Role::user;
  Time time;
  /// The words around the match, on one line.
  std::string excerpt;
  /// The same words as they stand in the message, for quoting.
  Quotable passage;
  /// If the words are in a document: its name, and where they stand, as in "page 3" or a heading. The fields above
  /// `excerpt` are then those of the message that brought it, and are empty for one of a plugin's `Documents`.
  std::string file;
  std::string place;
  /// As in `MessageFields`.
  bool by_operator = false;
};

/// All the text of a stored message of `conversation`, for quoting.
Quotable passage_of(const Scope& conversation, const Message& message);

/// The conversations that whoever reads the current one may see. Trimmed and summarized turns count, undone ones do
/// not.
class Archive {
 public:
  virtual ~Archive() = default;

  /// Whether the current message's author owns the conversation. The archive then holds all that person's
  /// conversations. Otherwise, as in a group, it holds just this one, and nothing personal may be brought into it.
  [[nodiscard]] virtual bool is_private() const = 0;
  /// Best first. Throws `refused` if the store has no index, and `too_large` for a query of more than 4 KiB.
  virtual Task<std::vector<Hit>> search(SearchQuery query) = 0;
  /// The message at `seq` and up to `each_side` before and after it, oldest first, without those that have no text
  /// or tell of a forgotten fact.
  /// Throws `not_found` if it is not in the archive.
  virtual Task<std::vector<Message>> read_around(Scope conversation, Seq seq, std::size_t each_side) = 0;
};

/// An index of words, which a store may supply. It is a cache of the log: before each search the framework asks what
/// it lacks, and adds that, so appends need not touch it. All calls work under `Access::read` too, and may overlap.
///
/// `Store::erase` and `erase_records` must remove the entries of what they erase, and `erase` also how far each
/// conversation is indexed. `Store::scrub` covers the index.
///
/// The framework splits and folds all text. A word has up to 64 bytes, and no ASCII but `a-z` and `0-9`.
class SearchIndex {
 public:
  struct Lag {
    Scope conversation;
    /// The `through` of its last update, or 0.
    Seq indexed = 0;
    Seq revision = 0;
    /// The index's own, and given back in updates: a way to notice an erasure that came in between.
    std::uint64_t stamp = 0;
  };

  struct Entry {
    Seq seq = 0;
    /// With one space between them. At most 512 KiB, and maybe empty.
    std::string words;
  };

  /// Brings a conversation from `follows` to `through`.
  struct Update {
    Scope conversation;
    Seq follows = 0;
    Seq through = 0;
    std::uint64_t stamp = 0;
    /// The entries from this number on are removed before the new ones are added.
    std::optional<Seq> retracted_from;
    std::vector<Entry> entries;
  };

  struct Place {
    Scope conversation;
    Seq seq = 0;
  };

  struct Lookup {
    std::vector<Scope> within;
    /// As for `find`, with `Match::any`.
    std::vector<std::string> words;
    /// If not empty, entries without this word are of no use.
    std::string marker;
    std::size_t limit = 0;
    std::size_t each_side = 0;
  };

  struct Found {
    Place match;
    /// As `around` gives them.
    std::vector<Seq> around;
  };

  virtual ~SearchIndex() = default;

  /// The conversations, from `within` down, whose revision is above what is indexed.
  virtual Task<std::vector<Lag>> lagging(const Scope& within) = 0;
  /// Applies the updates in order, each whole or not at all. It passes over one whose `follows` is not what is indexed,
  /// or whose records may have been erased since `lagging`, and then returns false.
  virtual Task<bool> add(const std::vector<Update>& updates) = 0;
  /// The best matches in any of the scopes, best first. There are 1 to 64 `words`, all different.
  virtual Task<std::vector<Place>> find(const std::vector<Scope>& within, const std::vector<std::string>& words,
                                        Match match, std::size_t limit) = 0;
  /// The numbers of the entry `seq` and of up to `each_side` before and after it, rising; none if it is no entry.
  virtual Task<std::vector<Seq>> around(const Scope& conversation, Seq seq, std::size_t each_side) = 0;
  /// `find` and `around` in one call. Every turn that recalls waits for it, so its time should not grow with the store:
  /// of the entries that hold only very common words, it may pass over all but the newest.
  virtual Task<std::vector<Found>> look_up(const Lookup& lookup) {
    std::vector<Found> found;
    for (const Place& match : co_await find(lookup.within, lookup.words, Match::any, lookup.limit)) {
      std::vector<Seq> numbers = co_await around(match.conversation, match.seq, lookup.each_side);
      found.push_back({match, std::move(numbers)});
    }
    co_return found;
  }
  /// Forgets a bot's entries, and how far its conversations are indexed.
  virtual Task<> clear(const std::string& bot) = 0;
};

}  // namespace confab
