#pragma once

#include <confab/turn.hpp>
#include <optional>
#include <string>
#include <vector>

#include "cases/case_file.hpp"
#include "cases/result.hpp"

namespace confab::cases {

/// What came of one step.
struct Observed {
  /// The reply. For a failure, the error's words; for a command that runs no turn, what it shows.
  std::string text;
  Status status = Status::completed;
  std::optional<Errc> error;
  /// Empty if none was called.
  std::string model;
  /// Those that the model made in this step, whether or not they ran.
  std::vector<ToolCall> calls;
  /// With side calls. Nothing if a model that was called has no price, which `unpriced` then names.
  std::optional<double> cost;
  std::string unpriced;
};

/// As in `order {"id":17}`.
std::string describe_call(const std::string& name, const std::string& arguments);

/// Nothing if the turn ended as it should. Unless the step says otherwise it must complete, or with `may_wait` be
/// parked.
std::optional<Failure> check_ending(const Step& step, const Observed& observed, bool may_wait);

/// All else under `expect` but `judge`.
std::vector<Failure> check_expectations(const Step& step, const Observed& observed);

}  // namespace confab::cases
