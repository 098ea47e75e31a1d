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
/// Removing more keys than this rewrites the index, rather than listing them in memory and in the journal.
constexpr std::size_t max_listed_removals = 4096;

[[noreturn]] void refuse(const Path& path, std::string_view fault) {
  throw Error(Errc::store_unreadable, fmt::format("{} {}. Restore the store from a backup", path.string(), fault));
}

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
  merge(runs_, recent_, span.from, [&](std::string_view key, std::optional<std::string_view> value) {
    return key < span.below && (!value || visit(key, *value));
  });
}

void Index::prepare() {
  if (disk_in_doubt_ || journal_end_ > max_journal_bytes) fold(recent_, runs_worth_keeping());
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
    commit(changes);
  } else {
    changes.insert(recent_.begin(), recent_.end());
    fold(changes, 0, span);
  }
}

void Index::scrub() {
  fold(recent_, 0);
  files_.sync_folder(folder_);
}

void Index::close() {
  if (journal_end_ > max_journal_bytes_at_close) fold(recent_, runs_worth_keeping());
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
  for (std::uint64_t merged = journal_end_; kept > 0 && runs_[kept - 1].size <= 2 * merged;) {
    merged += runs_[--kept].size;
  }
  return kept;
}

void Index::fold(const Changes& recent, std::size_t kept, const KeySpan& dropped) {
  Run merged = write_run(recent, kept, dropped);
  std::vector<Run> runs(runs_.begin(), runs_.begin() + static_cast<std::ptrdiff_t>(kept));
  if (merged.size > 0) runs.push_back(std::move(merged));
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

Run Index::write_run(const Changes& recent, std::size_t kept, const KeySpan& dropped) {
  Run run{.number = ++last_run_, .path = folder_ / Run::name_of(last_run_)};
  FileWriter writer(files_, run.path);
  std::string line;
  merge(Runs(runs_).subspan(kept), recent, "", [&](std::string_view key, std::optional<std::string_view> value) {
    // A removal is kept only while it hides something. Else listing a queue would step over all that it ever held.
    if (dropped.contains(key) || (!value && !find_value(Runs(runs_).first(kept), key))) return true;
    line.clear();
    append_entry(line, key, value);
    writer.write(line);
    run.size += line.size();
    return true;
  });
  run.file = writer.finish();
  return run;
}

void Index::remove_unlisted_runs() {
  for (const std::string& name : files_.list(folder_)) {
    const auto number = number_between("", name, ".run");
    if (number && std::ranges::find(runs_, *number, &Run::number) == runs_.end()) files_.remove(folder_ / name);
  }
}

}  // namespace confab::stores
