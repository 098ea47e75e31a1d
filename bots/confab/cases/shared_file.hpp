#pragma once

#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "history/whole_file.hpp"

namespace confab::cases {

/// A `WholeFile` for a repository or a CI job, so it is not private. It keeps the permissions of the file that it
/// replaces, and a new one can be read by whoever can read its folder.
class SharedFile {
 public:
  /// Throws if it cannot be written.
  SharedFile(Environment& environment, std::filesystem::path path)
      : path_(std::move(path)), draft_(environment, path_) {}

  void write(std::string_view bytes) {
    using std::filesystem::perms;
    const perms of_folder = status(absolute(path_).parent_path()).permissions();
    const perms wanted =
        exists(path_) ? status(path_).permissions()
                      : perms::owner_read | perms::owner_write | (of_folder & (perms::group_read | perms::others_read));
    draft_.add(bytes);
    draft_.publish();
    std::error_code unsupported;
    permissions(path_, wanted, unsupported);
  }

 private:
  std::filesystem::path path_;
  WholeFile draft_;
};

}  // namespace confab::cases
