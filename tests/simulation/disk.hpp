#pragma once

#include <confab/files.hpp>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "simulation/world.hpp"
#include "stores/fake_disk.hpp"

namespace confab::simulation {

/// The disk as a process sees it: any change may be the one at which it crashes, or at which the disk is full.
class FaultyDisk : public Files {
 public:
  explicit FaultyDisk(World& world) : world_(world), disk_(world.dice.next()) {}

  /// Crashes the process at the change with this number, counted from the run's start, unless the faults are healed.
  void crash_at(std::uint64_t change) { crash_at_ = change; }
  [[nodiscard]] std::uint64_t changes() const { return changes_; }
  /// The same disk without faults, for looking at it and cutting its power.
  testing::FakeDisk& medium() { return disk_; }

  Kind kind(const std::filesystem::path& path) override { return disk_.kind(path); }
  std::unique_ptr<File> open(const std::filesystem::path& path, Mode mode) override;
  void rename(const std::filesystem::path& from, const std::filesystem::path& to) override;
  void remove(const std::filesystem::path& path) override;
  std::vector<std::string> list(const std::filesystem::path& folder) override { return disk_.list(folder); }
  void create_folder(const std::filesystem::path& folder) override;
  void sync_folder(const std::filesystem::path& folder) override;
  std::unique_ptr<FileLock> lock(const std::filesystem::path& path, Sharing sharing) override {
    return disk_.lock(path, sharing);
  }
  std::optional<std::string> lock_holder(const std::filesystem::path& path) override { return disk_.lock_holder(path); }

 private:
  class FaultyFile;

  /// Makes a change with `whole`, or else throws, after `part` has perhaps made some of it.
  void change(
      std::string_view what, const std::filesystem::path& path, const std::function<void()>& whole,
      const std::function<void()>& part = [] {});

  World& world_;
  testing::FakeDisk disk_;
  std::uint64_t changes_ = 0;
  std::optional<std::uint64_t> crash_at_;
  /// How many more changes find the disk full.
  std::size_t refusals_left_ = 0;
};

}  // namespace confab::simulation
