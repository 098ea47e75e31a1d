#pragma once

#include <confab/error.hpp>
#include <optional>
#include <string>

#include "log/transcript/record.hpp"

namespace confab {

/// One damaged record must not keep the rest of a conversation from having vectors.
inline std::optional<Record> decode_if_sound(const StoredRecord& stored) {
  try {
    return decode_record(stored);
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// Decoding costs far more than reading, and few records are of this kind.
inline bool may_be_retraction(const StoredRecord& stored) {
  return stored.json.find(R"("retraction")") != std::string::npos;
}

}  // namespace confab
