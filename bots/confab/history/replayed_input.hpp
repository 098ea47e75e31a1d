#pragma once

#include <confab/environment.hpp>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "console/input.hpp"
#include "log/foreign/thread.hpp"

namespace confab {

/// Lets an input be read in part or whole, and then from its start. What a pipe has given waits in a spool.
class ReplayedInput {
 public:
  /// `input` is of `file`, and unread.
  ReplayedInput(Environment& environment, const std::filesystem::path& file, Input& input);

  /// Both are as `Input::read`. The first is not called after the second.
  Task<std::string_view> read_first();
  Task<std::string_view> read_again();

 private:
  Input& input_;
  /// For the first reading, if the file can be opened twice.
  std::optional<Input> twin_;
  foreign::TextSpool spool_;
  std::uint64_t replayed_ = 0;
  std::string piece_;
};

}  // namespace confab
