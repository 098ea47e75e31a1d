#pragma once

#include <confab/message.hpp>
#include <cstddef>
#include <string>
#include <string_view>

#include "base/limits.hpp"

/// For text of megabytes, where each pass on the bot's thread holds up all other turns.
namespace confab {

/// Work on more than this many bytes goes to a worker.
constexpr std::size_t quick_bytes = 256 * limits::kib;

/// `Message::text`, without a copy if there is nothing to join. The message must outlive it.
class TextOf {
 public:
  explicit TextOf(const Message& message) {
    for (const Part& part : message.parts()) {
      const auto* text = part.as<Text>();
      if (text == nullptr || text->text.empty() || text->commentary) continue;
      if (!only_.empty()) {
        joined_ = message.text();
        return;
      }
      only_ = text->text;
    }
  }

  [[nodiscard]] std::string_view view() const { return joined_.empty() ? only_ : joined_; }

 private:
  std::string_view only_;
  std::string joined_;
};

}  // namespace confab
