#pragma once

#include <confab/error.hpp>
#include <cstdint>
#include <optional>

#include "console/line_reader.hpp"
#include "turn/runtime.hpp"

namespace confab::cli {

/// One line of a batch's input.
struct BatchLine {
  std::uint64_t number = 0;
  /// For a bad line, as much of the address and id as could be read; the conversation is empty if it could not.
  Prompt prompt;
  /// Why the line cannot be sent.
  std::optional<Error> fault;
};

BatchLine parse_batch_line(Line line);

/// `error`, saying which line it is about.
Error at_line(std::uint64_t number, const Error& error);

}  // namespace confab::cli
