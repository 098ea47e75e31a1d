#pragma once

#include <optional>
#include <string>
#include <vector>

#include "log/transcript/record.hpp"

namespace confab::replay {

struct RecordedReply {
  Message message;
  /// When it was asked for.
  Time asked;
  /// Nothing if its service reported no usage, or it was imported.
  std::optional<Call> call;
  /// A model was called for it, whether or not that reported usage.
  bool was_called_for = false;
};

/// The records from one turn's start up to the next one's, sorted by what a replay does with them.
struct RecordedTurn {
  enum class Use : std::uint8_t {
    /// It is not selected, or a fork inherited it: its records are copied as they are.
    context,
    /// No model had a part in it, as when a client or a person gave the reply: its messages are copied.
    given,
    replayed,
  };

  Scope conversation;
  Use use = Use::context;
  /// No more of its conversation follows.
  bool is_last = false;
  /// For `context` alone.
  std::vector<StoredRecord> stored;
  /// Never empty.
  std::vector<Record> records;

  /// All that was there before a model was first asked, and the messages that joined later.
  std::vector<Message> opening;
  std::optional<TurnSettings> settings;
  std::vector<RecordedReply> replies;
  /// The tools' messages.
  std::vector<Message> results;
  /// Nothing if it is open or parked.
  std::optional<TurnEnd> end;
  bool was_rolled_back = false;
  /// All that it paid for.
  std::vector<Call> calls;
  /// Plugins' calls that reported usage, in order.
  std::vector<Call> side_calls;
  std::vector<std::string> summaries;
  /// Retractions and choices of a model that followed it.
  std::vector<Record> sequel;

  [[nodiscard]] Time time() const { return records.front().time; }
  [[nodiscard]] bool was_completed() const { return end && end->status == Status::completed; }
  /// The message that answers this call, or null.
  [[nodiscard]] const Message* result_for(const std::string& call_id, std::size_t reply) const;
};

/// Fills in all that follows from `records`, and chooses between `given` and `replayed`.
void sort_records(RecordedTurn& turn);

}  // namespace confab::replay
