#pragma once

#include <optional>
#include <vector>

#include "log/transcript/record.hpp"

namespace confab {

/// Streams a range of a conversation's records, a page at a time.
class RecordReader {
 public:
  RecordReader(Store& store, Scope conversation, RecordRange range = {});

  /// Null at the end; else valid until the next call.
  Task<const StoredRecord*> next();
  /// In a backward read, passes over the records numbered `seq` and above without reading them.
  void skip_to_before(Seq seq);

 private:
  Store& store_;
  Scope conversation_;
  RecordRange unread_;
  std::vector<StoredRecord> page_;
  std::size_t position_ = 0;
};

/// Streams the records of the turns that stand, newest first. It jumps over retracted turns, however many they are.
class StandingReader {
 public:
  StandingReader(Store& store, Scope conversation, Seq from = 1, Seq to = last_seq);

  Task<std::optional<Record>> next();
  /// From now on, messages numbered below `seq` have words in place of their images, which are not even decoded.
  void leave_out_images_before(Seq seq) { images_from_ = seq; }

 private:
  RecordReader records_;
  Seq images_from_ = 0;
};

/// Up to `limit` standing messages numbered below `before`, newest first.
Task<std::vector<Message>> read_messages_before(Store& store, Scope conversation, Seq before, std::size_t limit);

/// Where a retraction of the turn that starts at `turn_start` begins: right after the standing turn before it, so that
/// one jump passes any run of retracted turns.
Task<Seq> retraction_start(Store& store, Scope conversation, Seq turn_start);

/// The records of the turn that starts at `turn_start`, up to its end if it has one; none if it has been erased.
Task<std::vector<Record>> read_turn(Store& store, Scope conversation, Seq turn_start);

/// What a message's id stands for in its conversation.
struct IdUse {
  /// The records from the one that the id points to, up to that turn's end. None if the id is free.
  std::vector<Record> turn;
  /// The message was answered in the conversation on the side.
  bool went_aside = false;
};

Task<IdUse> look_up_id(Store& store, Scope conversation, std::string id);

/// Whether its last turn is neither closed nor parked.
Task<bool> has_open_turn(Store& store, Scope conversation);
/// The number of that turn.
Task<std::optional<std::uint64_t>> open_turn_number(Store& store, Scope conversation);

}  // namespace confab
