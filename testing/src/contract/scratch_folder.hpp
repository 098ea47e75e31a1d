#pragma once

#include <filesystem>
#include <string>

namespace confab::testing {

/// A new temporary folder, which is removed with its content.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// The name and content of everything in it.
  [[nodiscard]] std::string bytes() const;

 private:
  std::filesystem::path path_;
};

std::string read_file(const std::filesystem::path& path);

}  // namespace confab::testing
