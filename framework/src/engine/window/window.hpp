#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "log/transcript/checkpoint.hpp"
#include "models/request/model_caller.hpp"
#include "models/request/token_scale.hpp"

namespace confab {

/// How far back any configured model can see.
class Horizon {
 public:
  /// What the models can still take, each by its own count.
  class Room {
   public:
    void take(const Message& message);
    /// No request holds all that was taken.
    [[nodiscard]] bool is_exceeded() const { return left_.empty(); }

   private:
    friend Horizon;
    /// The most tokens that are left, for each way of counting by which some are.
    std::map<const Tokenizer*, std::int64_t> left_;
  };

  /// Adds or replaces a model, which must outlive this. `limits` name the cuts that apply to its requests.
  void set(const ReadyModel& ready, std::vector<std::string> limits);
  /// Changes with each `set`, and is that of no other horizon; a window read under another version may be too short.
  [[nodiscard]] std::uint64_t version() const { return version_; }

  /// No request starts before this record.
  [[nodiscard]] Seq oldest(const Checkpoint& checkpoint) const;
  [[nodiscard]] Room room(const Checkpoint& checkpoint) const;

 private:
  std::vector<std::pair<const ReadyModel*, std::vector<std::string>>> models_;
  std::uint64_t version_ = 0;
};

TokenScale scale_for(const Checkpoint& checkpoint, const ReadyModel& ready);

/// The end of a conversation's log: all that its next turn needs.
struct Window {
  Seq revision = 0;
  /// The latest turn's number.
  std::uint64_t turn = 0;
  Checkpoint checkpoint;
  /// The summary that stands.
  std::optional<Record> summary;
  /// The standing messages of closed turns that are within the horizon, as a model sees them.
  std::vector<Message> history;
  /// The records of the open turn, if there is one.
  std::vector<Record> open_turn;
  /// The last message of the summary that a forgetting has voided, if none has replaced it yet.
  Seq voided_through = 0;
  /// It holds notes or results in which the first release copied facts or messages.
  bool has_copies = false;
  /// The messages of `history` whose images were left in the store while the conversation was idle.
  std::vector<Seq> images_set_aside;

  /// Follows an append, whose records the checkpoint has seen already.
  void advance(Record record, const Horizon& horizon);
  /// Roughly the memory that it holds.
  [[nodiscard]] std::size_t bytes() const;
};

/// Reads backwards, and no further than the horizon.
Task<Window> read_window(Store& store, const Scope& conversation, const Horizon& horizon);

/// What `window.history` holds, read anew.
Task<std::vector<Message>> read_history(Store& store, const Scope& conversation, const Horizon& horizon,
                                        const Window& window);

/// Whether a forgetting has voided the window's summary since the window was read.
Task<bool> has_void_summary(Store& store, const Scope& conversation, const Window& window);

// A few inline photos would fill the cache that all idle conversations share. Reading just those again is cheap,
// whereas reading the whole window again passes over every older photo too.

/// Lets go of the history's inline images, if they are large.
void set_images_aside(Window& window);
/// Undoes that. The conversation must not have changed in between.
Task<> fetch_images_back(Store& store, const Scope& conversation, Window& window);

}  // namespace confab
