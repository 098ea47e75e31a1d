#pragma once

#include <confab/environment.hpp>
#include <confab/files.hpp>
#include <filesystem>
#include <initializer_list>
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

/// Throws `invalid_input` if `output` is one of the files that a command was given to read.
void require_other_than(const std::filesystem::path& output, std::initializer_list<std::filesystem::path> inputs);

}  // namespace confab
