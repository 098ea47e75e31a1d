#pragma once

#include <confab/model.hpp>
#include <string>
#include <vector>

#include "config/config.hpp"

namespace confab::cases {

/// All that could change a model's reply, as lines for people to read and compare. They hold no secret, and nothing
/// that differs from run to run or from machine to machine, such as a call's id or the service's address.
using RequestLines = std::vector<std::string>;

/// `entry` is the model's place in the file, and `model` has its limits as they are now.
RequestLines lines_of(const ModelConfig& entry, const Model& model, const Request& request,
                      const Environment& environment);

/// The lines that only one of two requests has.
struct Difference {
  Difference(const RequestLines& recorded, const RequestLines& now);

  [[nodiscard]] std::size_t size() const { return gone.size() + added.size(); }
  /// As in "the system prompt and the tools".
  [[nodiscard]] std::string subjects() const;
  /// A few lines of each side, shortened around the place where they part.
  [[nodiscard]] std::vector<std::pair<std::string, std::string>> details() const;

  RequestLines gone;
  RequestLines added;
};

}  // namespace confab::cases
