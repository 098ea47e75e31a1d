#pragma once

#include <string>

#include "log/conversations/conversations.hpp"
#include "log/history/json_scanner.hpp"

namespace confab::foreign {

/// Goes through the files of an import before anything is stored, since one person must not recall another's chats.
class AccountCheck {
 public:
  /// Throws `invalid_input` at a conversation of a second account. It reads only the start of a file that names no
  /// accounts, and leaves a file's other faults to the import, which gets no further than this does.
  Task<> read(JsonScanner& scanner, OnProgress progress);

 private:
  std::string account_;
};

}  // namespace confab::foreign
