#include "rocksdb/disk.hpp"

#include <rocksdb/file_system.h>

#include <algorithm>
#include <exception>
#include <string>
#include <type_traits>
#include <vector>

namespace confab::stores {
namespace {

using rocksdb::FileOptions;
using rocksdb::IOStatus;
using rocksdb::Slice;
using Io = const rocksdb::IOOptions&;
using Debug = rocksdb::IODebugContext*;

/// No exception may pass through RocksDB. Every failure is a plain one, so that it starts no recovery of its own.
template <class Call>
IOStatus guarded(const Call& call) {
  try {
    if constexpr (std::is_void_v<decltype(call())>) {
      call();
      return IOStatus::OK();
    } else {
      return call();
    }
  } catch (const std::exception& failure) {
    return IOStatus::IOError(failure.what());
  }
}

class SequentialFile : public rocksdb::FSSequentialFile {
 public:
  SequentialFile(std::unique_ptr<File> file, std::uint64_t end) : file_(std::move(file)), end_(end) {}

  IOStatus Read(std::size_t count, Io, Slice* result, char* scratch, Debug) override {
    return guarded([&] {
      const auto sound = static_cast<std::size_t>(std::min<std::uint64_t>(count, end_ - std::min(offset_, end_)));
      *result = Slice(scratch, file_->read(offset_, {scratch, sound}));
      offset_ += result->size();
    });
  }
  IOStatus Skip(std::uint64_t count) override {
    offset_ += count;
    return IOStatus::OK();
  }

 private:
  std::unique_ptr<File> file_;
  std::uint64_t end_;
  std::uint64_t offset_ = 0;
};

class RandomAccessFile : public rocksdb::FSRandomAccessFile {
 public:
  explicit RandomAccessFile(std::unique_ptr<File> file) : file_(std::move(file)) {}

  IOStatus Read(std::uint64_t offset, std::size_t count, Io, Slice* result, char* scratch, Debug) const override {
    return guarded([&] { *result = Slice(scratch, file_->read(offset, {scratch, count})); });
  }
  /// The kernel reads ahead by itself; declining would make RocksDB keep large buffers to do so.
  IOStatus Prefetch(std::uint64_t, std::size_t, Io, Debug) override { return IOStatus::OK(); }

 private:
  std::unique_ptr<File> file_;
};

/// Reserves no space ahead, so a commit is one write and one sync.
class WritableFile : public rocksdb::FSWritableFile {
 public:
  WritableFile(std::unique_ptr<File> file, std::string path, DoubtfulTails* tails)
      : file_(std::move(file)), path_(std::move(path)), tails_(tails) {}

  using FSWritableFile::Append;
  IOStatus Append(const Slice& bytes, Io, Debug) override {
    return guarded([&] {
      if (path_.ends_with(".log")) tails_->note_write(path_, size_);
      file_->write(size_, bytes.ToStringView());
      size_ += bytes.size();
    });
  }
  IOStatus Sync(Io, Debug) override {
    return guarded([&] { file_->sync(); });
  }
  IOStatus Flush(Io, Debug) override { return IOStatus::OK(); }
  IOStatus Close(Io, Debug) override { return IOStatus::OK(); }
  std::uint64_t GetFileSize(Io, Debug) override { return size_; }

 private:
  std::unique_ptr<File> file_;
  std::string path_;
  DoubtfulTails* tails_;
  std::uint64_t size_ = 0;
};

class Directory : public rocksdb::FSDirectory {
 public:
  Directory(Files& files, Path path) : files_(files), path_(std::move(path)) {}

  IOStatus Fsync(Io, Debug) override {
    return guarded([&] { files_.sync_folder(path_); });
  }
  IOStatus Close(Io, Debug) override { return IOStatus::OK(); }

 private:
  Files& files_;
  Path path_;
};

class Disk : public rocksdb::FileSystem {
 public:
  Disk(Files& files, DoubtfulTails& tails, std::function<void(const Path&)> discard)
      : files_(files), tails_(tails), discard_(std::move(discard)) {}

  [[nodiscard]] const char* Name() const override { return "confab"; }

  IOStatus NewSequentialFile(const std::string& path, const FileOptions&,
                             std::unique_ptr<rocksdb::FSSequentialFile>* result, Debug) override {
    return open<SequentialFile>(path, Files::Mode::read, *result, tails_.sound_bytes(path));
  }
  IOStatus NewRandomAccessFile(const std::string& path, const FileOptions&,
                               std::unique_ptr<rocksdb::FSRandomAccessFile>* result, Debug) override {
    return open<RandomAccessFile>(path, Files::Mode::read, *result);
  }
  IOStatus NewWritableFile(const std::string& path, const FileOptions&,
                           std::unique_ptr<rocksdb::FSWritableFile>* result, Debug) override {
    // RocksDB would write, sync and parse its options at every opening, for no reader. It does without.
    if (Path(path).filename().string().starts_with("OPTIONS-")) return IOStatus::NotSupported(path);
    return open<WritableFile>(path, Files::Mode::overwrite, *result, path, &tails_);
  }
  IOStatus NewDirectory(const std::string& path, Io, std::unique_ptr<rocksdb::FSDirectory>* result, Debug) override {
    *result = std::make_unique<Directory>(files_, path);
    return IOStatus::OK();
  }

  IOStatus FileExists(const std::string& path, Io, Debug) override {
    return guarded([&] { return files_.kind(path) == Files::Kind::missing ? IOStatus::NotFound() : IOStatus::OK(); });
  }
  IOStatus IsDirectory(const std::string& path, Io, bool* result, Debug) override {
    return guarded([&] { *result = files_.kind(path) == Files::Kind::folder; });
  }
  IOStatus GetChildren(const std::string& path, Io, std::vector<std::string>* result, Debug) override {
    return guarded([&] { *result = files_.list(path); });
  }
  IOStatus GetFileSize(const std::string& path, Io, std::uint64_t* result, Debug) override {
    return guarded([&] {
      const auto file = files_.open(path, Files::Mode::read);
      *result = file ? file->size() : 0;
      return file ? IOStatus::OK() : missing(path);
    });
  }
  IOStatus GetAbsolutePath(const std::string& path, Io, std::string* result, Debug) override {
    *result = path;
    return IOStatus::OK();
  }

  IOStatus CreateDir(const std::string& path, Io io, Debug debug) override {
    return CreateDirIfMissing(path, io, debug);
  }
  IOStatus CreateDirIfMissing(const std::string& path, Io, Debug) override {
    return guarded([&] { files_.create_folder(path); });
  }
  IOStatus RenameFile(const std::string& from, const std::string& to, Io, Debug) override {
    return guarded([&] { files_.rename(from, to); });
  }
  IOStatus DeleteFile(const std::string& path, Io, Debug) override {
    return guarded([&] { discard_(path); });
  }

  /// The store's own lock is held already.
  IOStatus LockFile(const std::string&, Io, rocksdb::FileLock** lock, Debug) override {
    *lock = nullptr;
    return IOStatus::OK();
  }
  IOStatus UnlockFile(rocksdb::FileLock*, Io, Debug) override { return IOStatus::OK(); }

  IOStatus DeleteDir(const std::string&, Io, Debug) override { return IOStatus::NotSupported(); }
  IOStatus GetTestDirectory(Io, std::string*, Debug) override { return IOStatus::NotSupported(); }
  IOStatus GetFileModificationTime(const std::string&, Io, std::uint64_t*, Debug) override {
    return IOStatus::NotSupported();
  }

 private:
  static IOStatus missing(const std::string& path) { return IOStatus::PathNotFound(path + " is missing"); }

  template <class Adapter, class Interface, class... Extra>
  IOStatus open(const std::string& path, Files::Mode mode, std::unique_ptr<Interface>& result, const Extra&... extra) {
    return guarded([&] {
      auto file = files_.open(path, mode);
      if (!file) return missing(path);
      result = std::make_unique<Adapter>(std::move(file), extra...);
      return IOStatus::OK();
    });
  }

  Files& files_;
  DoubtfulTails& tails_;
  std::function<void(const Path&)> discard_;
};

class Host : public rocksdb::EnvWrapper {
 public:
  explicit Host(const std::shared_ptr<Disk>& disk) : EnvWrapper(rocksdb::NewCompositeEnv(disk)) { file_system_ = disk; }

  /// RocksDB pauses for a second after a failed flush or compaction, and reopening would have to wait that out.
  void SleepForMicroseconds(int microseconds) override {
    EnvWrapper::SleepForMicroseconds(std::min(microseconds, 2000));
  }
};

}  // namespace

std::unique_ptr<rocksdb::Env> make_rocksdb_env(Files& files, DoubtfulTails& tails,
                                               std::function<void(const Path&)> discard) {
  return std::make_unique<Host>(std::make_shared<Disk>(files, tails, std::move(discard)));
}

}  // namespace confab::stores
