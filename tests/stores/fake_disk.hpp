#pragma once

#include <confab/files.hpp>
#include <map>
#include <mutex>
#include <random>

namespace confab::testing {

/// A disk in memory that can fail, and that forgets what was not synced when the power is cut. Locks always succeed.
class FakeDisk : public Files {
 public:
  /// How much of what was not synced a power cut may keep.
  enum class Manner : std::uint8_t {
    /// The start of each file's changes, and of each folder's.
    orderly,
    /// Any of a folder's changes, and a file's with holes in them.
    disorderly,
  };

  explicit FakeDisk(std::uint64_t seed = 1);

  /// Lets `changes` more changes or syncs succeed. Those after them fail, the first write only halfway.
  void fail_after(std::uint64_t changes);
  /// Returns whether anything had failed.
  bool heal();
  /// No file may be open.
  void cut_power(Manner manner);

  struct Counts {
    std::uint64_t syncs = 0;
    std::uint64_t bytes_read = 0;
    std::uint64_t bytes_written = 0;
    std::uint64_t bytes_stored = 0;
    std::uint64_t files = 0;
  };
  Counts counts();

  Kind kind(const std::filesystem::path& path) override;
  std::unique_ptr<File> open(const std::filesystem::path& path, Mode mode) override;
  void rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  void remove(const std::filesystem::path& path) override;
  std::vector<std::string> list(const std::filesystem::path& folder) override;
  void create_folder(const std::filesystem::path& folder) override;
  void sync_folder(const std::filesystem::path& folder) override;
  std::unique_ptr<FileLock> lock(const std::filesystem::path&, Sharing) override {
    return std::make_unique<FileLock>();
  }
  std::optional<std::string> lock_holder(const std::filesystem::path&) override { return std::nullopt; }

 private:
  struct Node;
  class OpenFile;

  std::shared_ptr<Node> find(const std::filesystem::path& path);
  Node& parent_of(const std::filesystem::path& path);
  void spend_change();
  void cut_power(Node& node, Manner manner);

  std::mutex mutex_;
  std::mt19937_64 random_;
  std::shared_ptr<Node> root_;
  std::optional<std::uint64_t> changes_left_;
  bool has_failed_ = false;
  Counts counts_;
};

}  // namespace confab::testing
