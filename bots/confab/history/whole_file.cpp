#include "history/whole_file.hpp"

#include <fmt/format.h>

#include <confab/error.hpp>

namespace confab {
namespace {

/// Follows links, since renaming would replace them.
std::filesystem::path replaceable(const std::filesystem::path& path) {
  const std::filesystem::file_status status = std::filesystem::status(path);
  if (std::filesystem::exists(status) && !std::filesystem::is_regular_file(status)) {
    throw Error(Errc::invalid_input, fmt::format("{} is not a regular file; name one", path.string()));
  }
  std::filesystem::path real = std::filesystem::weakly_canonical(std::filesystem::absolute(path));
  if (!std::filesystem::is_directory(real.parent_path())) {
    throw Error(Errc::invalid_input, fmt::format("there is no folder {}; create it", real.parent_path().string()));
  }
  return real;
}

}  // namespace

void require_other_than(const std::filesystem::path& output, std::initializer_list<std::filesystem::path> inputs) {
  for (const std::filesystem::path& input : inputs) {
    if (std::error_code absent; std::filesystem::equivalent(output, input, absent))
      throw Error(Errc::invalid_input, fmt::format("that would overwrite {}; name another file", input.string()));
  }
}

WholeFile::WholeFile(Environment& environment, const std::filesystem::path& path)
    : files_(environment.files()),
      path_(replaceable(path)),
      draft_path_(fmt::format("{}.{:08x}.partial", path_.string(), environment.random() >> 32U)),
      draft_(files_.open(draft_path_, Files::Mode::overwrite)) {}

WholeFile::~WholeFile() {
  std::error_code ignored;
  std::filesystem::remove(draft_path_, ignored);
}

void WholeFile::add(std::string_view bytes) {
  draft_->write(size_, bytes);
  size_ += bytes.size();
}

void WholeFile::publish() {
  draft_->sync();
  files_.rename(draft_path_, path_);
  files_.sync_folder(path_.parent_path());
}

}  // namespace confab
