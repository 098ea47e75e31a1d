#pragma once

#include <confab/store.hpp>
#include <memory>
#include <optional>
#include <vector>

#include "json/lines.hpp"

namespace confab::stores {

/// One conversation's file, opened for one call. Its records up to `revision` count; what follows them is the rest of
/// an append that was never committed. A missing file is an empty one.
class Log {
 public:
  Log(Files& files, Path path, Seq revision, Files::Mode mode);
  Log(const Log&) = delete;
  Log& operator=(const Log&) = delete;
  ~Log() = default;

  /// Where a rewrite of the log at `path` is drafted.
  static Path draft_of(const Path& path) { return path.string() + ".new"; }

  /// The revision that the file's last complete append marks. It is less than `revision` if the file was cut by hand.
  [[nodiscard]] Seq reached() const { return reached_; }

  std::vector<StoredRecord> read(const RecordRange& range);
  /// Syncs the file, but not its name.
  void append(const std::vector<StoredRecord>& records);
  void erase(Seq from, Seq to);

 private:
  void find_end();
  void check_not_ahead() const;
  void mend_end();
  Seq number_at(const Line& line);
  /// Where the lines numbered above `seq` start.
  std::uint64_t offset_after(Seq seq);

  Files& files_;
  Path path_;
  Seq revision_;
  std::unique_ptr<File> file_;
  std::optional<Lines> lines_;
  std::uint64_t end_ = 0;
  Seq reached_ = 0;
};

}  // namespace confab::stores
