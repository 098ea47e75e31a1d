#pragma once

#include <confab/environment.hpp>
#include <confab/files.hpp>
#include <confab/store.hpp>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace confab::stores {

using Path = std::filesystem::path;

/// What a type of store keeps in its folder.
struct Layout {
  std::string type;
  int format = 1;
  /// The oldest release that may read and write a store that this one creates.
  std::string oldest_release;
  /// The names that it takes, beside those that begin with `confab-store`. It touches no others.
  std::vector<std::string> names;
};

/// A store's folder, of a type and format that suit this release. For a writer it exists and is locked.
struct Folder {
  /// Blocks. Throws `store_unreadable` for a folder that does not suit, and `store_locked` to a second writer.
  static Folder open(Environment& environment, Path path, const Layout& layout, Access access);

  Path path;
  Access access = Access::read;
  /// False if a reader found no store.
  bool exists = false;
  std::unique_ptr<FileLock> writer_lock;
};

std::string read_all(const File& file);

/// Gives `path` the new `content` durably and in one step, by way of `path` plus ".new".
void replace_file(Files& files, const Path& path, std::string_view content);

}  // namespace confab::stores
