#pragma once

#include <confab/error.hpp>
#include <iosfwd>
#include <memory>

namespace confab {

/// A private file without a name, in which an import sets a long conversation aside.
std::unique_ptr<std::iostream> open_temporary_file();
/// For a call on such a file that has just failed.
Error temporary_file_error();

}  // namespace confab
