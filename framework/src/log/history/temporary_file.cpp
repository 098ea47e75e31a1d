#include "log/history/temporary_file.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace confab {
namespace {

Error unusable_folder(const std::error_code& cause) {
  return {Errc::unavailable, fmt::format("cannot keep a long conversation in a temporary file while it is checked: {}; "
                                         "set TMPDIR to a folder with room for it",
                                         cause.message())};
}

}  // namespace

Error temporary_file_error() { return unusable_folder({errno, std::generic_category()}); }

std::unique_ptr<std::iostream> open_temporary_file() {
  std::error_code failure;
  std::string path = std::filesystem::temp_directory_path(failure) / "confab-import-XXXXXX";
  if (failure) throw unusable_folder(failure);
  const int descriptor = ::mkstemp(path.data());
  if (descriptor < 0) throw temporary_file_error();
  auto file = std::make_unique<std::fstream>(path, std::ios::in | std::ios::out | std::ios::binary);
  ::unlink(path.c_str());
  ::close(descriptor);
  return file;
}

}  // namespace confab
