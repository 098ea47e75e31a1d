#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "log/files/bytes.hpp"
#include "log/foreign/export_files.hpp"
#include "log/foreign/format.hpp"

namespace confab::foreign {

/// The images and documents of the turn that is being imported. It holds the bytes of one of `ExportFiles` at a time.
class TurnFiles {
 public:
  /// `files` may be null.
  TurnFiles(Environment& environment, Store& store, Scope conversation, ExportFiles* files)
      : environment_(environment), store_(store), conversation_(std::move(conversation)), files_(files) {}

  /// The part that refers to it. None, and counted, if it is missing or is neither an image nor a document.
  Task<std::optional<Part>> add(FileSource source, SkipCounts& skipped);
  /// Stores all that were added, and notes in `messages` what their texts came to. Keep the holds until those are
  /// stored.
  Task<std::vector<FileHold>> store(std::span<MessageFields> messages);

 private:
  /// One of the two.
  struct Content {
    FileBytes bytes;
    const ExportFiles::Entry* entry = nullptr;
  };

  Task<FileBytes> read(Content content);
  Task<> read_text(Attachment& file, FileBytes bytes);

  Environment& environment_;
  Store& store_;
  Scope conversation_;
  ExportFiles* files_;
  /// By digest, which is the order in which they must be held.
  std::map<std::string, Content> added_;
};

}  // namespace confab::foreign
