#pragma once

#include <map>
#include <string>
#include <string_view>

namespace confab::cli {

/// Stands a short label in for text that is too big to edit at a prompt.
class Folds {
 public:
  /// `text` itself if it is small and printable, else a label such as `[paste 1: 40 lines]`.
  std::string fold(std::string text);
  /// `line` with each label replaced by its text.
  [[nodiscard]] std::string unfold(std::string_view line) const;

 private:
  std::map<std::string, std::string, std::less<>> texts_;
};

}  // namespace confab::cli
