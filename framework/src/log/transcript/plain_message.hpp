#pragma once

#include <optional>

#include "log/transcript/record.hpp"

namespace confab {

/// What `decode_record` gives for a message of one text, as this release writes it, in a fifth of the time. A recall
/// reads hundreds of those. Nothing for any other record, valid or not.
std::optional<Record> decode_plain_message(const StoredRecord& stored);

}  // namespace confab
