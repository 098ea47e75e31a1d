#pragma once

#include <confab/environment.hpp>
#include <confab/message.hpp>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/passage.hpp"

/// Gets the text out of documents, with outside programs that run confined.
namespace confab {

struct Extracted {
  std::vector<FilePassage> passages;
  /// 0 for a kind of file that has none. A scan has pages, but no passages.
  std::uint32_t pages = 0;
  /// Why there are no passages, and the way out. It reads after the file's name and a colon.
  std::string fault;
  /// The fault is this machine's, such as a missing program, so another try may succeed.
  bool may_pass = false;
};

/// What becomes of the bot's secrets in a document.
enum class Secrets : std::uint8_t { kept, removed };

/// `media_type` is what `type_of_file` gave. It throws only `cancelled`, and does not hold up the bot's thread.
Task<Extracted> extract_text(Environment& environment, std::string media_type, FileBytes bytes,
                             Secrets secrets = Secrets::kept);

}  // namespace confab
