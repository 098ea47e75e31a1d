#include "search/index_file.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <utility>

#include "common/numbers.hpp"

namespace confab::stores {
namespace {

using sqlite::Failure;

constexpr std::string_view index_name = "confab-store.index";
constexpr std::string_view scratch_name = "confab-store.index.scratch";
constexpr std::string_view copy_name = "confab-store.index.new";
constexpr std::string_view mark_name = "confab-store.erasures";

[[noreturn]] void start_again() {
  throw Error(Errc::store_conflict, "the search index was damaged or removed while in use; search again");
}

}  // namespace

IndexFile::IndexFile(Files& files, const Folder& folder) : files_(&files), folder_(folder.path), is_in_memory_(false) {
  if (folder.access == Access::read) erasure_mark_ = read_erasure_mark();
}

std::string IndexFile::read_erasure_mark() const {
  const auto file = files_->open(folder_ / mark_name, Files::Mode::read);
  return file ? read_all(*file) : std::string();
}

WordTables& IndexFile::open() {
  if (tables_) return *tables_;
  if (is_in_memory_) return tables_.emplace(is_unnamed_ ? "" : ":memory:");
  const Path path = folder_ / index_name;
  try {
    // SQLite would let others read it. Its log gets the same mode as this file.
    if (files_->kind(path) == Files::Kind::missing) files_->open(path, Files::Mode::update);
  } catch (const Error& error) {
    throw Failure(Failure::Cause::no_permission, error.what());
  }
  return tables_.emplace(path.string());
}

void IndexFile::let_go() {
  tables_.reset();
  ++generation_;
}

void IndexFile::remove_files() {
  if (files_ != nullptr && remove_database(index_name)) files_->sync_folder(folder_);
}

/// Returns whether it had any file.
bool IndexFile::remove_database(std::string_view name) {
  bool has_removed = false;
  for (const std::string_view ending : {"-wal", "-shm", "-journal", ""}) {
    const Path path = folder_ / fmt::format("{}{}", name, ending);
    if (files_->kind(path) == Files::Kind::missing) continue;
    files_->remove(path);
    has_removed = true;
  }
  return has_removed;
}

void IndexFile::move_to_memory() {
  let_go();
  is_in_memory_ = true;
  start_again();
}

void IndexFile::use(const std::function<void(WordTables&)>& work) {
  const std::scoped_lock lock(mutex_);
  if (tables_ && tables_->has_moved()) {
    let_go();
    start_again();
  }
  try {
    work(open());
  } catch (const Failure& failure) {
    if (failure.cause == Failure::Cause::passing || is_in_memory_) {
      const std::string place = is_in_memory_ ? "memory" : (folder_ / index_name).string();
      throw Error(Errc::store_failed, fmt::format("cannot use the search index in {}: {}", place, failure.what()));
    }
    if (failure.cause == Failure::Cause::no_permission) move_to_memory();
    let_go();
    remove_files();
    start_again();
  }
}

bool IndexFile::add(const std::vector<SearchIndex::Update>& updates) {
  bool took_all = false;
  use([&](WordTables& tables) {
    took_all = tables.add(updates, [&] {
      if (!is_in_memory_ && erasure_mark_ && *erasure_mark_ != read_erasure_mark()) {
        throw Failure(Failure::Cause::no_permission, "history has been erased since the store was opened");
      }
      if (std::ranges::any_of(updates, [this](const auto& update) { return update.stamp != erasures_; })) return false;
      if (missed_by_copy_)
        missed_by_copy_->emplace_back([updates](WordTables& copy) { copy.add(updates, [] { return true; }); });
      return true;
    });
  });
  return took_all;
}

bool IndexFile::is_on_disk() const { return !is_in_memory_ && files_->kind(folder_ / index_name) == Files::Kind::file; }

/// Only running readers heed it, so it needs no sync.
void IndexFile::change_erasure_mark() {
  if (files_ == nullptr) return;
  const std::string mark = std::to_string(number_between("", read_erasure_mark(), "").value_or(0) + 1);
  const auto file = files_->open(folder_ / mark_name, Files::Mode::update);
  file->write(0, mark);
  file->truncate(mark.size());
}

void IndexFile::change_or_remove(const Change& change) {
  if (tables_ && tables_->has_moved()) let_go();
  try {
    const bool has_file = is_on_disk();
    if (has_file || tables_) change(open());
    if (has_file) return;
  } catch (const Failure&) {
    let_go();
  }
  remove_files();
}

void IndexFile::erase(const std::function<void()>& from_log, const Change& from_index) {
  const std::scoped_lock lock(mutex_);
  ++erasures_;
  bool was_unfinished = false;
  change_or_remove([&](WordTables& tables) { was_unfinished = tables.begin_erasure(); });
  if (was_unfinished) {
    let_go();
    remove_files();
  }
  if (missed_by_copy_) missed_by_copy_->emplace_back(&WordTables::begin_erasure);
  from_log();
  // A reader that has seen the old mark holds the index's lock by now, so what it adds is erased below.
  change_erasure_mark();
  const Change ending = [from_index](WordTables& tables) {
    from_index(tables);
    tables.end_erasure();
  };
  change_or_remove(ending);
  if (missed_by_copy_) missed_by_copy_->push_back(ending);
}

void IndexFile::scrub() {
  if (files_ == nullptr) return;
  // This settles what a crash left: an erasure that never ended, and an earlier copy.
  erase([] {}, [](WordTables&) {});
  for (const std::string_view name : {scratch_name, copy_name}) {
    if (remove_database(name)) files_->sync_folder(folder_);
  }

  std::unique_lock lock(mutex_);
  if (!tables_ || !is_on_disk()) return;
  const std::uint64_t generation = generation_;
  missed_by_copy_.emplace();
  lock.unlock();
  bool is_copied = true;
  try {
    write_copy();
    WordTables copy((folder_ / copy_name).string());
    catch_up(copy, lock);
  } catch (const std::exception&) {
    is_copied = false;
  }
  if (!lock.owns_lock()) lock.lock();
  missed_by_copy_.reset();
  // An index that has started again since holds nothing that was erased before.
  if (generation_ == generation) {
    const bool is_ours = !tables_->has_moved();
    let_go();
    if (is_copied && is_ours) {
      adopt_copy(lock);
    } else {
      remove_files();
    }
  }
  if (lock.owns_lock()) lock.unlock();
  remove_database(scratch_name);
  remove_database(copy_name);
  files_->sync_folder(folder_);
}

/// It goes in small steps. Written or synced all at once, it would hold up every commit to that disk.
void IndexFile::write_copy() {
  const Path scratch = folder_ / scratch_name;
  files_->open(scratch, Files::Mode::update);
  const std::unique_ptr<File> copy = files_->open(folder_ / copy_name, Files::Mode::update);
  WordTables((folder_ / index_name).string())
      .copy_without_traces(scratch.string(), (folder_ / copy_name).string(), [&copy] { copy->sync(); });
  copy->sync();
  files_->remove(scratch);
}

/// Takes the lock, for good, only for the changes that came while it made the others.
void IndexFile::catch_up(WordTables& copy, std::unique_lock<std::mutex>& lock) {
  lock.lock();
  const std::vector<Change> most = std::exchange(*missed_by_copy_, {});
  lock.unlock();
  for (const Change& change : most) change(copy);
  lock.lock();
  for (const Change& change : *missed_by_copy_) change(copy);
}

/// Both databases must be closed. It releases the lock.
void IndexFile::adopt_copy(std::unique_lock<std::mutex>& lock) {
  // A log outlives our connection if another process has one, or if the disk is full.
  for (const std::string_view name : {index_name, copy_name}) {
    if (files_->kind(folder_ / fmt::format("{}-wal", name)) != Files::Kind::missing) return remove_files();
  }
  const std::unique_ptr<File> replaced = files_->open(folder_ / index_name, Files::Mode::update);
  files_->rename(folder_ / copy_name, folder_ / index_name);
  lock.unlock();
  files_->sync_folder(folder_);
  // Freeing all its blocks at once would hold up every commit to that disk too.
  constexpr std::uint64_t bytes_at_once = std::uint64_t{8} << 20;
  for (std::uint64_t size = replaced->size(); size > bytes_at_once;) {
    replaced->truncate(size -= bytes_at_once);
    replaced->sync();
  }
}

void IndexFile::discard() {
  const std::scoped_lock lock(mutex_);
  let_go();
  remove_files();
}

void IndexFile::close() {
  const std::scoped_lock lock(mutex_);
  tables_.reset();
}

}  // namespace confab::stores
