#pragma once

#include <string_view>
#include <vector>

namespace confab::web {

struct PageFile {
  std::string_view name;
  std::string_view content;
};

/// The files of the folder page/ and those of libraries.cmake, which the build puts into the program.
std::vector<PageFile> page_files();

}  // namespace confab::web
