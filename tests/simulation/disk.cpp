#include "simulation/disk.hpp"

#include <confab/error.hpp>
#include <utility>

namespace confab::simulation {

using Path = std::filesystem::path;

class FaultyDisk::FaultyFile : public File {
 public:
  FaultyFile(FaultyDisk& disk, Path path, std::unique_ptr<File> file)
      : disk_(disk), path_(std::move(path)), file_(std::move(file)) {}

  [[nodiscard]] std::uint64_t size() const override { return file_->size(); }
  std::size_t read(std::uint64_t offset, std::span<char> buffer) const override { return file_->read(offset, buffer); }

  void write(std::uint64_t offset, std::string_view bytes) override {
    disk_.change(
        fmt::format("write {} bytes at {} of", bytes.size(), offset), path_, [&] { file_->write(offset, bytes); },
        [&] { file_->write(offset, bytes.substr(0, disk_.world_.dice.below(bytes.size() + 1))); });
  }

  void truncate(std::uint64_t size) override {
    disk_.change("truncate", path_, [&] { file_->truncate(size); });
  }

  void sync() override {
    const auto whole = [&] { file_->sync(); };
    disk_.change("sync", path_, whole, [&] {
      if (disk_.world_.dice.percent(30)) whole();
    });
  }

 private:
  FaultyDisk& disk_;
  Path path_;
  std::unique_ptr<File> file_;
};

std::unique_ptr<File> FaultyDisk::open(const Path& path, Mode mode) {
  std::unique_ptr<File> file;
  const auto whole = [&] { file = disk_.open(path, mode); };
  const bool is_change = mode == Mode::overwrite || (mode == Mode::update && kind(path) == Kind::missing);
  is_change ? change("create", path, whole) : whole();
  return file ? std::make_unique<FaultyFile>(*this, path, std::move(file)) : nullptr;
}

void FaultyDisk::rename(const Path& from, const Path& to) {
  change("rename", from, [&] { disk_.rename(from, to); });
}

void FaultyDisk::remove(const Path& path) {
  change("remove", path, [&] { disk_.remove(path); });
}

void FaultyDisk::create_folder(const Path& folder) {
  if (kind(folder) == Kind::missing) change("create", folder, [&] { disk_.create_folder(folder); });
}

void FaultyDisk::sync_folder(const Path& folder) {
  change("sync", folder, [&] { disk_.sync_folder(folder); });
}

void FaultyDisk::change(std::string_view what, const Path& path, const std::function<void()>& whole,
                        const std::function<void()>& part) {
  if (!world_.is_alive()) throw Error(Errc::store_failed, "the process is dead");
  world_.note("disk {}: {} {}", changes_, what, path.native());
  const bool crashes = crash_at_ == changes_++ && !world_.is_healed();
  if (world_.is_healed()) {
    refusals_left_ = 0;
  } else if (refusals_left_ == 0 && world_.dice.percent(world_.weather.full_disk)) {
    refusals_left_ = world_.dice.pick<std::size_t>({1, 1, 2, 3, 8, 20});
    world_.count("full disks");
    // Recovering from it is the rarest path, so crashes seek it out.
    if (world_.weather.crash > 0 && world_.dice.percent(40)) crash_at_ = changes_ + world_.dice.below(16);
  }
  if (!crashes && refusals_left_ == 0) return whole();

  part();
  if (crashes) {
    world_.count("crashes in a write");
    world_.crash();
  } else {
    --refusals_left_;
    world_.note("the disk is full");
  }
  throw Error(Errc::store_failed, path.string() + ": No space left on device");
}

}  // namespace confab::simulation
