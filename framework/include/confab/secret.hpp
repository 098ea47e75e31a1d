#pragma once

#include <string>
#include <utility>

namespace confab {

/// A key or token. It cannot be printed or formatted; `reveal` it only where it goes on the wire.
class Secret {
 public:
  Secret() = default;
  explicit Secret(std::string value) : value_(std::move(value)) {}

  [[nodiscard]] bool empty() const { return value_.empty(); }
  [[nodiscard]] const std::string& reveal() const { return value_; }

 private:
  std::string value_;
};

}  // namespace confab
