#pragma once

#include <confab/task.hpp>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace confab {

/// A record's number in its conversation. Numbers start at 1, only grow, and may have gaps.
using Seq = std::uint64_t;
constexpr Seq last_seq = std::numeric_limits<Seq>::max();

/// A bot, one owner within it, or one conversation of that owner: the unused trailing parts are empty.
/// Each part is opaque UTF-8 of at most 512 bytes, and may hold NUL or slashes. Scopes sort bytewise, part by part.
struct Scope {
  std::string bot;
  std::string owner;
  std::string conversation;

  auto operator<=>(const Scope&) const = default;
};

struct StoredRecord {
  Seq seq = 0;
  /// A JSON object on one line, which begins `{"seq":N` with this record's number. It is given back byte for byte.
  std::string json;

  bool operator==(const StoredRecord&) const = default;
};

/// Keys are opaque UTF-8 of at most 4 KiB, sorted bytewise. A value is JSON on one line, given back byte for byte.
struct StateEntry {
  std::string key;
  std::string value;

  bool operator==(const StateEntry&) const = default;
};

struct StateWrite {
  /// The value that the key must hold beforehand; none, if it must be absent.
  struct Expected {
    std::optional<std::string> value;
  };

  Scope scope;
  std::string key;
  /// None removes the key.
  std::optional<std::string> value;
  std::optional<Expected> expected;
};

struct Append {
  Scope conversation;
  /// The revision that the conversation must have: the highest number that it has held, or 0 if it is new.
  Seq follows = 0;
  /// At least one, with rising numbers above `follows`.
  std::vector<StoredRecord> records;
  /// In any scopes of the same bot.
  std::vector<StateWrite> state;
};

enum class Direction : std::uint8_t { forward, backward };

/// The records numbered `from` to `to`, both included. A backward read starts at `to`.
struct RecordRange {
  Seq from = 1;
  Seq to = last_seq;
  Direction direction = Direction::forward;
  std::size_t limit = 256;
};

struct RecordRead {
  Scope conversation;
  RecordRange range;
};

/// The keys that start with `prefix` and sort after `after`, in order.
struct KeyRange {
  std::string prefix;
  std::optional<std::string> after;
  std::size_t limit = 256;
};

/// Held until destroyed, which must happen before the store is.
class Claim {
 public:
  virtual ~Claim() = default;

  /// False once a shared store has given it to someone else. What it guarded can then no longer be written.
  [[nodiscard]] virtual bool is_held() const { return true; }
};

enum class Access : std::uint8_t {
  /// Works while another process writes, changes no file, and sees a missing store as an empty one. Writes throw.
  read,
  /// Creates the store if need be. An embedded store throws `store_locked`, naming the holder, to a second writer.
  write,
};

class SearchIndex;

/// Append-only logs of records, and keyed state. tests/stores/ holds the suite that every store must pass.
///
/// Calls come from the bot's thread and may overlap, except writes to the same conversation's log. None blocks that
/// thread. A write is all or nothing, even across a crash; when it returns it is durable and every later read sees it.
/// After `store_failed` it may or may not have happened. A store recovers by itself once the disk works again.
///
/// A page may be shorter than its limit, so as to bound its size; only an empty page means the end.
/// Opening, and each call but `erase`, take a time that does not grow with the store beyond a logarithm.
class Store {
 public:
  virtual ~Store() = default;

  /// Throws `store_conflict` if `follows` or an expected value does not hold, unless this very append is already the
  /// conversation's last: repeating one whose outcome is unknown succeeds, and stores it once.
  virtual Task<> append(const Append& append) = 0;
  /// The highest number that the conversation has held, or 0.
  virtual Task<Seq> revision(const Scope& conversation) = 0;
  virtual Task<std::vector<StoredRecord>> read(const Scope& conversation, RecordRange range) = 0;
  /// The page that `read` gives for each, in one call. It is for many short reads.
  virtual Task<std::vector<std::vector<StoredRecord>>> read_each(const std::vector<RecordRead>& reads) {
    std::vector<std::vector<StoredRecord>> pages;
    pages.reserve(reads.size());
    for (const RecordRead& one : reads) pages.push_back(co_await read(one.conversation, one.range));
    co_return pages;
  }

  /// Returns false, having written nothing, if an expected value does not hold.
  virtual Task<bool> write_state(const std::vector<StateWrite>& writes) = 0;
  virtual Task<std::optional<std::string>> read_state(const Scope& scope, const std::string& key) = 0;
  virtual Task<std::vector<StateEntry>> list_state(const Scope& scope, const KeyRange& range) = 0;

  /// The scopes that have a revision or state, from `within` itself down, in order, after `after`.
  virtual Task<std::vector<Scope>> list(const Scope& within, const std::optional<Scope>& after, std::size_t limit) = 0;

  /// Removes the records `from` to `to`, both included. The revision stays.
  virtual Task<> erase_records(const Scope& conversation, Seq from, Seq to) = 0;
  /// Removes the records, revisions and state of `scope` and of all below it. Each conversation goes whole or not at
  /// all, so after a crash a second call finishes the job.
  virtual Task<> erase(const Scope& scope) = 0;
  /// Rewrites files until nothing that was erased or overwritten before this call is left in them. It may take as long
  /// as reading the store, so other calls must go on meanwhile.
  virtual Task<> scrub() = 0;

  /// Claims a conversation, with an empty `job`, or a named job within any scope. Null while someone else holds it.
  /// A claim ends with its holder's process. While a conversation's claim is lost and not yet destroyed, this store's
  /// writes to that conversation throw `store_conflict`.
  virtual Task<std::unique_ptr<Claim>> claim(const Scope& scope, const std::string& job) = 0;
  /// For a shared store: the `StoreSetup::node_url` of whoever holds that claim; nothing if it is free.
  virtual Task<std::optional<std::string>> holder(const Scope& /*scope*/, const std::string& /*job*/) {
    co_return std::nullopt;
  }

  /// Whether other processes may write to it too, so that what was read of an unclaimed conversation goes stale.
  /// The answer may change while the store is open.
  [[nodiscard]] virtual bool is_shared() const { return false; }
  /// The store's own index of words, if it has one. It lives as long as the store.
  [[nodiscard]] virtual SearchIndex* search_index() { return nullptr; }

  /// Waits for background work and makes the next opening quick. No call may be running, and none may follow.
  /// Destroying an idle store without this loses nothing.
  virtual Task<> close() = 0;
};

}  // namespace confab
