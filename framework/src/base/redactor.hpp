#pragma once

#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace confab {

/// Removes known secrets from text. Safe from any thread.
class Redactor {
 public:
  /// Hides `secret`, less a leading `Bearer`, as it is, and as JSON and URLs spell it. Under 4 bytes it is too short to
  /// tell from other text.
  void hide(std::string_view secret);
  void stop_hiding(std::string_view secret);

  [[nodiscard]] std::string diagnostic(std::string text) const { return without_secrets(std::move(text), 4); }
  [[nodiscard]] std::string content(std::string text) const { return without_secrets(std::move(text), 8); }

 private:
  [[nodiscard]] std::string without_secrets(std::string text, std::size_t shortest) const;

  mutable std::mutex mutex_;
  /// Longest first, so that a secret which holds another goes whole.
  std::vector<std::string> secrets_;
};

}  // namespace confab
