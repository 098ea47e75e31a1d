#pragma once

#include <confab/environment.hpp>
#include <memory>
#include <optional>

#include "bot/service/history.hpp"
#include "console/input.hpp"
#include "history/bundle.hpp"
#include "history/history_command.hpp"

namespace confab {

/// `confab history import`.
class ImportCommand {
 public:
  /// Opens the file, so that a mistyped name fails before a store is created.
  ImportCommand(Environment& environment, const HistoryArguments& arguments);

  /// Returns the exit code.
  Task<int> run(const History& history);

 private:
  Environment& environment_;
  const HistoryArguments& arguments_;
  /// One of the two.
  std::unique_ptr<Bundle> bundle_;
  std::optional<Input> input_;
};

}  // namespace confab
