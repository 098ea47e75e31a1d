#include "contract/scratch_folder.hpp"

#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <set>
#include <sstream>
#include <system_error>

namespace confab::testing {

namespace fs = std::filesystem;

ScratchFolder::ScratchFolder() {
  std::string path = fs::temp_directory_path() / "confab-stores-XXXXXX";
  if (::mkdtemp(path.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path);
  path_ = path;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string ScratchFolder::bytes() const {
  std::string all;
  for (const fs::path& path : std::set<fs::path>(fs::recursive_directory_iterator(path_), {})) {
    all += path.string();
    // Lock files are empty, and opening one would end this process's lock on it.
    if (fs::is_regular_file(path) && !fs::is_empty(path)) all += read_file(path);
  }
  return all;
}

std::string read_file(const fs::path& path) {
  std::ostringstream content;
  content << std::ifstream(path, std::ios::binary).rdbuf();
  return content.str();
}

}  // namespace confab::testing
