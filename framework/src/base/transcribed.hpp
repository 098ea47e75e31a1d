#pragma once

#include <confab/message.hpp>

namespace confab {

/// Whether it is the words of a recording, which its sender did not type.
inline bool is_transcribed(const Part& part) {
  const auto* text = part.as<Text>();
  return text != nullptr && text->transcribed;
}

}  // namespace confab
