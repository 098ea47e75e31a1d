#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "log/conversations/list_place.hpp"
#include "log/conversations/retractions.hpp"
#include "log/files/references.hpp"
#include "log/transcript/checkpoint.hpp"

namespace confab {

/// Writes and state for one `Append`, with a measure of when they are worth a sync.
struct Batch {
  void add(StoredRecord record);
  void add(StateWrite write);
  [[nodiscard]] bool is_full() const;
  /// Stores all that was added, at once, and leaves the batch empty and ready to follow it.
  Task<> write(Store& store);

  Append append;
  std::size_t bytes = 0;
};

/// Writes a new conversation of any size so that it appears whole or not at all. The checkpoint, the mark of an
/// open turn, the index and the references to files are derived. The name must be free: see `clear_name`.
class Draft {
 public:
  /// Stores what is missing of the file of a reference. The file is claimed meanwhile.
  using FileSource = std::function<Task<>(const FileReference&)>;

  Draft(Environment& environment, Store& store, Scope conversation);

  [[nodiscard]] Environment& environment() const { return environment_; }
  [[nodiscard]] Store& store() const { return store_; }

  /// In order of numbers. `record` is what `stored` decodes to.
  Task<> add(StoredRecord stored, const Record& record);
  /// After the records. Passes over what is derived, and what points past the last record.
  Task<> add(StateEntry entry);
  /// Must follow the records that may refer to files.
  Task<> add_files(FileSource source);
  /// Makes the conversation's revision at least `revision`, as if its last records had been erased.
  Task<> reserve_through(Seq revision);

  /// Awaits `filling`, which adds the content, and makes the conversation appear. On failure, erases what was written.
  Task<> complete(Task<> filling);

 private:
  struct OpenTurn {
    Seq start = 0;
    std::vector<std::string> ids;
    bool is_parked = false;
  };

  Task<> write_unpublished();
  Task<> fill_and_publish(Task<> filling);
  Task<> give_up();

  Environment& environment_;
  Store& store_;
  Scope conversation_;
  Batch batch_;
  Seq last_ = 0;
  Checkpoint checkpoint_;
  bool has_checkpoint_ = false;
  std::optional<OpenTurn> open_turn_;
  /// By digest: the references that are not yet listed beside their files.
  std::map<std::string, std::vector<FileReference>> new_references_;
  bool has_files_ = false;
  RetractionMarker retractions_;
  ListPlace place_;
  bool has_counts_ = false;
  bool is_pinned_ = false;
  bool is_marked_ = false;
};

/// Erases the draft that a crash left under this name, if any. Returns whether the name is then free.
Task<bool> clear_name(Store& store, const Scope& conversation);

}  // namespace confab
