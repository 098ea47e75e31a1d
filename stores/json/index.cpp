#include "json/index.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <mutex>

#include "common/numbers.hpp"
#include "json/entry.hpp"
#include "json/journal.hpp"

namespace confab::stores {
namespace {

constexpr std::string_view journal_name = "journal";
constexpr std::uint64_t max_journal_bytes = 128 * 1024;
constexpr std::uint64_t max_journal_bytes_at_close = 16 * 1024;
/// The removals of more keys than this become a run, rather than being listed in memory and in the journal.
constexpr std::size_t max_listed_removals = 4096;

[[noreturn]] void refuse(const Path& path, std::string_view fault) {
  throw Error(Errc::store_unreadable, fmt::format("{} {}. Restore the store from a backup", path.string(), fault));
}

/// Writes the entries of a run, which must come in order.
class RunWriter {
 public:
  RunWriter(Files& files, const Path& folder, std::uint64_t number)
      : run_{.number = number, .path = folder / Run::name_of(number)}, writer_(files, run_.path) {}

  void add(std::string_view key, std::optional<std::string_view> value) {
    line_.clear();
    append_entry(line_, key, value);
    writer_.write(line_);
    run_.size += line_.size();
  }

  /// Adds all of `runs` and `recent`, as entries that will lie over `older`.
  void add_merged(Runs older, Runs runs, const Changes& recent) {
    merge(runs, recent, "", [&](std::string_view key, std::optional<std::string_view> value) {
      // A removal is kept only while it hides something. Else listing a queue would step over all that it ever held.
      if (value || find_value(older, key)) add(key, value);
      return true;
    });
  }

  Run finish() {
    run_.file = writer_.finish();
    return std::move(run_);
  }

 private:
  Run run_;
  FileWriter writer_;
  std::string line_;
};

}  // namespace

bool Index::exists(Files& files, const Path& folder) { return files.kind(folder / journal_name) == Files::Kind::file; }

Index::Index(Files& files, Path folder, Access access) : files_(files), folder_(std::move(folder)) {
  if (access == Access::read) {
    // The writer may merge a run away between our reading its name and opening it. Then a newer journal is there.
    std::optional<Path> missed;
    while (auto missing = load(Files::Mode::read)) {
      if (missing == missed) refuse(*missing, "is missing");
      missed = std::move(missing);
    }
    return;
  }
  for (const std::string& name : files_.list(folder_)) {
    last_run_ = std::max(last_run_, number_between("", name, ".run").value_or(0));
  }
  if (!exists(files_, folder_)) {
    if (last_run_ > 0) refuse(folder_ / journal_name, "is missing");
    files_.create_folder(folder_);
    files_.sync_folder(folder_.parent_path());
    replace_file(files_, folder_ / journal_name, journal_header({}));
  }
  if (const auto missing = load(Files::Mode::update)) refuse(*missing, "is missing");
  // A killed writer's last steps may be unsynced, and from now on they count as stored.
  journal_->sync();
  files_.sync_folder(folder_);
}

std::optional<std::string> Index::get(std::string_view key) {
  const std::shared_lock guard(changing_);
  const auto change = recent_.find(key);
  return change != recent_.end() ? change->second : find_value(runs_, key);
}

void Index::scan(const KeySpan& span, const Visit& visit) {
  const std::shared_lock guard(changing_);
  std::uint64_t removed_bytes = 0;
  merge(runs_, recent_, span.from, [&](std::string_view key, std::optional<std::string_view> value) {
    if (!value) removed_bytes += key.size();
    return key < span.below && (!value || visit(key, *value));
  });
  // So many may be in the journal alone.
  if (removed_bytes > max_journal_bytes) stepped_over_bytes_ += removed_bytes;
}

void Index::prepare() {
  // Only a merge with the oldest run drops all removals. It is made once scans have lost about the time that it takes.
  if (!runs_.empty() && pinned_runs_ == 0 && stepped_over_bytes_ > runs_.front().size) {
    stepped_over_bytes_ = 0;
    fold(0);
  }
  if (disk_in_doubt_ || journal_end_ > max_journal_bytes) fold(runs_worth_keeping());
}

void Index::commit(const Changes& changes) {
  const std::string batch = journal_batch(changes);
  disk_in_doubt_ = true;
  journal_->write(journal_end_, batch);
  journal_->sync();
  journal_end_ += batch.size();
  disk_in_doubt_ = false;
  const std::unique_lock guard(changing_);
  for (const auto& [key, value] : changes) recent_.insert_or_assign(key, value);
}

void Index::remove(const KeySpan& span, Changes changes) {
  Changes removals;
  scan(span, [&](std::string_view key, std::string_view) {
    removals.emplace(key, std::nullopt);
    return removals.size() <= max_listed_removals;
  });
  if (removals.size() <= max_listed_removals) {
    changes.merge(removals);
    return commit(changes);
  }
  changes.insert(recent_.begin(), recent_.end());
  RunWriter writer(files_, folder_, ++last_run_);
  const auto add = [&writer](const Changes::value_type& change) { writer.add(change.first, change.second); };
  std::for_each(changes.begin(), changes.lower_bound(span.from), add);
  merge(runs_, {}, span.from, [&](std::string_view key, std::optional<std::string_view> value) {
    if (value && key < span.below) writer.add(key, std::nullopt);
    return key < span.below;
  });
  std::for_each(changes.lower_bound(span.below), changes.end(), add);
  replace_runs(runs_, writer.finish());
}

void Index::scrub(const AsWrite& as_write) {
  // Their files are closed, and so freed, only once the writes go on again.
  std::vector<Run> old;
  as_write([&] {
    fold(runs_.size());
    old = runs_;
    pinned_runs_ = old.size();
    scrubbed_run_ = ++last_run_;
  });
  try {
    RunWriter writer(files_, folder_, scrubbed_run_);
    writer.add_merged({}, old, {});
    std::vector<Run> runs{writer.finish()};
    if (runs.front().size == 0) runs.clear();
    as_write([&] {
      runs.insert(runs.end(), runs_.begin() + std::ssize(old), runs_.end());
      RunWriter newest(files_, folder_, ++last_run_);
      newest.add_merged(runs, {}, recent_);
      unpin();
      replace_runs(runs, newest.finish());
    });
  } catch (...) {
    unpin();
    throw;
  }
  files_.sync_folder(folder_);
}

void Index::unpin() {
  pinned_runs_ = 0;
  scrubbed_run_ = 0;
}

void Index::close() {
  if (journal_end_ > max_journal_bytes_at_close) fold(runs_worth_keeping());
}

std::optional<Path> Index::load(Files::Mode mode) {
  Path path = folder_ / journal_name;
  journal_ = files_.open(path, mode);
  if (!journal_) return path;
  Lines lines(*journal_, path, journal_->size());
  Journal journal = read_journal(lines);
  for (Run& run : journal.runs) {
    run.path = folder_ / Run::name_of(run.number);
    run.file = files_.open(run.path, Files::Mode::read);
    if (!run.file) return run.path;
    if (run.file->size() != run.size) refuse(run.path, fmt::format("should have {} bytes", run.size));
  }
  runs_ = std::move(journal.runs);
  recent_ = std::move(journal.changes);
  journal_end_ = journal.end;
  disk_in_doubt_ = journal.end != lines.size();
  return std::nullopt;
}

/// Each run stays more than twice as large as the next, so there are few, and an entry is rewritten only a few times.
std::size_t Index::runs_worth_keeping() const {
  std::size_t kept = runs_.size();
  for (std::uint64_t merged = journal_end_; kept > pinned_runs_ && runs_[kept - 1].size <= 2 * merged;) {
    merged += runs_[--kept].size;
  }
  return kept;
}

void Index::fold(std::size_t kept) {
  const Runs older = Runs(runs_).first(kept);
  RunWriter writer(files_, folder_, ++last_run_);
  writer.add_merged(older, Runs(runs_).subspan(kept), recent_);
  replace_runs(older, writer.finish());
}

void Index::replace_runs(Runs older, Run newest) {
  std::vector<Run> runs(older.begin(), older.end());
  if (newest.size > 0) runs.push_back(std::move(newest));
  const std::string header = journal_header(runs);
  disk_in_doubt_ = true;
  files_.sync_folder(folder_);
  replace_file(files_, folder_ / journal_name, header);
  journal_ = files_.open(folder_ / journal_name, Files::Mode::update);
  journal_end_ = header.size();
  disk_in_doubt_ = false;
  {
    const std::unique_lock guard(changing_);
    runs_ = std::move(runs);
    recent_.clear();
  }
  remove_unlisted_runs();
}

void Index::remove_unlisted_runs() {
  for (const std::string& name : files_.list(folder_)) {
    const auto number = number_between("", name, ".run");
    if (!number || number == scrubbed_run_.load()) continue;
    if (std::ranges::find(runs_, *number, &Run::number) == runs_.end()) files_.remove(folder_ / name);
  }
}

}  // namespace confab::stores
