#pragma once

#include <confab/error.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What the operations on whole conversations share.
namespace confab {

/// Told of each message or record that a long operation has passed. `what` is as in "messages read".
using OnProgress = std::function<void(std::string_view what, std::uint64_t count)>;

/// As in `conversation "x" of user "ana"`.
std::string describe(const Scope& conversation);

/// Whether `scope` is that conversation, its owner or its bot.
bool is_within(const Scope& conversation, const Scope& scope);

Task<bool> is_draft(Store& store, const Scope& conversation);
/// Whether it has a revision or state, and is not a draft.
Task<bool> conversation_exists(Store& store, const Scope& conversation);
/// Throws `not_found` unless it exists.
Task<> require_conversation(Store& store, const Scope& conversation);
Error no_such_conversation(const Scope& conversation);

/// The number of the record that a conversation's state entry points to and cannot outlive, if it is such an entry.
std::optional<Seq> record_named_by(const StateEntry& entry);

/// For long work, since a store in memory never lets turns run in between.
Task<> let_turns_run();

/// Streams the scopes from `within` down, in order, hidden ones too; see `NamedScopeReader`.
/// Those already given may be erased meanwhile.
class ScopeReader {
 public:
  ScopeReader(Store& store, Scope within) : store_(store), within_(std::move(within)) {}

  Task<std::optional<Scope>> next();

 private:
  Store& store_;
  Scope within_;
  std::vector<Scope> page_;
  std::size_t position_ = 0;
};

/// Streams the entries of one scope whose keys start with `prefix`, in order. Those given may be removed meanwhile.
class StateReader {
 public:
  StateReader(Store& store, Scope scope, std::string prefix = {})
      : store_(store), scope_(std::move(scope)), unread_{.prefix = std::move(prefix)} {}
  /// Only those that sort after `prefix` and `after` together.
  StateReader(Store& store, Scope scope, const std::string& prefix, const std::string& after)
      : store_(store), scope_(std::move(scope)), unread_{.prefix = prefix, .after = prefix + after} {}

  /// Null at the end; else valid until the next call.
  Task<const StateEntry*> next();

 private:
  Store& store_;
  Scope scope_;
  KeyRange unread_;
  std::vector<StateEntry> page_;
  std::size_t position_ = 0;
};

/// Runs of record numbers, which are added in order of their ends.
class SeqRanges {
 public:
  struct Range {
    Seq from = 0;
    Seq to = 0;
  };

  /// Joins it with the ranges that it overlaps or touches.
  void add(Seq from, Seq to);
  [[nodiscard]] bool contains(Seq seq) const;
  [[nodiscard]] const std::vector<Range>& ranges() const { return ranges_; }

 private:
  std::vector<Range> ranges_;
};

/// The records that the retractions up to record `through` cover, those retractions included. Reads all of them.
Task<SeqRanges> read_retracted(Store& store, const Scope& conversation, Seq through);

}  // namespace confab
