#pragma once

#include <confab/store.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "log/history/draft.hpp"

namespace confab::foreign {

/// Stands for one message of a conversation, in every export that has it.
struct Mark {
  /// Marks are looked up a group at a time.
  std::int64_t group = 0;
  std::int64_t number = 0;
};

/// Which messages have been imported into a conversation. The conversation has the list, so that it travels with it.
/// Its owner has it too, so that what was deleted stays so.
class Ledger {
 public:
  enum class Status : std::uint8_t { fresh, imported, erased };

  Ledger(Store& store, Scope conversation) : store_(store), conversation_(std::move(conversation)) {}

  /// Whether anything was ever imported there.
  static Task<bool> is_kept(Store& store, Scope conversation);

  /// It need not know of what this ledger has added.
  Task<Status> status(Mark mark);
  /// The records that were made of the message that `status` has just found `imported`.
  [[nodiscard]] std::vector<Seq> records_of(Mark mark) const;
  void add(Mark mark, Seq record) { added_[mark.group].emplace_back(mark.number, record); }
  /// Moves what was added to the batch that has those messages.
  void write_to(Batch& batch);

 private:
  /// A mark's number, and the record of its message.
  using Line = std::pair<std::int64_t, Seq>;
  using Lines = std::vector<Line>;

  Task<> read(Scope scope, std::string prefix, Lines& lines);

  Store& store_;
  Scope conversation_;
  std::optional<std::int64_t> group_;
  /// Of that group, sorted.
  Lines imported_;
  std::optional<Lines> ever_imported_;
  std::map<std::int64_t, Lines> added_;
};

}  // namespace confab::foreign
