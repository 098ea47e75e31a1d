#pragma once

#include <deque>
#include <optional>
#include <string>

#include "bot/replay/live.hpp"
#include "models/request/roster.hpp"
#include "replay/replay_command.hpp"

namespace confab::cli {

/// The real models of `--live`, and the dialogue about what they will cost.
class LiveModels {
 public:
  /// Reaches no service. Throws `invalid_config` for a key that is missing, and `invalid_input` for an unknown judge.
  LiveModels(Program& program, const ReplayArguments& arguments);

  /// Says on stderr what it will cost and, but with `--yes`, asks. Nothing if the answer is no.
  Task<std::optional<replay::LiveResult>> ask(const std::vector<replay::Sample>& samples);
  Task<> close();

 private:
  Roster& connect(const std::filesystem::path& file);
  [[nodiscard]] replay::Amount cap_for(const replay::Quotation& quotation) const;
  [[nodiscard]] Task<bool> is_confirmed() const;

  Program& program_;
  const ReplayArguments& arguments_;
  std::deque<Config> configs_;
  /// The second file's, and the first's if the judge is only there.
  std::deque<Roster> rosters_;
  const ReadyModel* judge_ = nullptr;
};

}  // namespace confab::cli
