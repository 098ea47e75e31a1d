#pragma once

#include <confab/message.hpp>
#include <confab/task.hpp>
#include <cstdint>
#include <string>
#include <string_view>

namespace confab {

/// The files that came with an export's JSON, in its zip or folder. No name leads to anything outside.
class ExportFiles {
 public:
  struct Entry {
    std::string path;
    std::uint64_t size = 0;
  };

  virtual ~ExportFiles() = default;

  /// These two give null if there is none. `path` is relative to the JSON.
  [[nodiscard]] virtual const Entry* at_path(std::string_view path) const = 0;
  /// One in any folder whose name is `id`, and then anything that starts with neither a letter nor a digit.
  [[nodiscard]] virtual const Entry* with_id(std::string_view id) const = 0;
  /// Never more than its `size`.
  virtual Task<FileBytes> read(const Entry& entry) = 0;
};

}  // namespace confab
