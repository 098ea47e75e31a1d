#pragma once

#include <confab/environment.hpp>
#include <confab/files.hpp>
#include <filesystem>
#include <memory>
#include <string_view>

namespace confab {

/// A file that appears complete and durable, or leaves what was there before. Its calls block.
class WholeFile {
 public:
  /// Throws `invalid_input` if `path` is there and is no regular file.
  WholeFile(Environment& environment, const std::filesystem::path& path);
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile();

  void add(std::string_view bytes);
  void publish();

 private:
  Files& files_;
  std::filesystem::path path_;
  std::filesystem::path draft_path_;
  std::unique_ptr<File> draft_;
  std::uint64_t size_ = 0;
};

}  // namespace confab
