#pragma once

#include <algorithm>
#include <confab/error.hpp>
#include <confab/model.hpp>
#include <optional>
#include <string>
#include <vector>

namespace confab {

/// Walks one model's `fallback` list for one reply. The lists of the models in it are not followed.
class FallbackChain {
 public:
  explicit FallbackChain(const Model& first) : names_(first.fallback), tried_{first.name} {}

  /// The model that takes over after `error`; nothing if none is left, or no other model would help.
  std::optional<std::string> next_after(const Error& error) {
    if (!is_fault_of_model(error.code())) return std::nullopt;
    for (const std::string& name : names_) {
      if (std::ranges::find(tried_, name) == tried_.end()) return tried_.emplace_back(name);
    }
    return std::nullopt;
  }

 private:
  /// A request that was refused as such is not passed round: that is for its sender to mend.
  static bool is_fault_of_model(Errc code) {
    switch (code) {
      case Errc::network:
      case Errc::tls:
      case Errc::timeout:
      case Errc::rate_limited:
      case Errc::unavailable:
      case Errc::unauthorized:
      case Errc::quota_exceeded:
      case Errc::not_found:
      case Errc::context_overflow:
      case Errc::stream_broken:
      case Errc::bad_response:
        return true;
      default:
        return false;
    }
  }

  std::vector<std::string> names_;
  std::vector<std::string> tried_;
};

}  // namespace confab
