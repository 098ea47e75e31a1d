#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/async.hpp"
#include "bot/replay/report.hpp"
#include "models/request/model_caller.hpp"

/// Puts a replay's samples to real models. No tool runs, and nothing is stored.
namespace confab::replay {

struct Amount {
  double cost = 0;
  /// Of input and output.
  std::int64_t tokens = 0;

  Amount& operator+=(const Amount& more);
};

struct Quotation {
  std::int64_t calls = 0;
  /// If the replies are as long as the recorded ones.
  Amount expected;
  /// If each takes all of its model's `max_output`.
  Amount most;
  /// The names of the models to be asked that have no price.
  std::vector<std::string> unpriced;
};

enum class Verdict : std::uint8_t {
  new_is_better,
  same,
  old_is_better,
  /// The judge changed its mind with the order of the replies, or gave no verdict.
  unclear,
};

struct Judgement {
  Verdict verdict = Verdict::unclear;
  std::string reason;
};

struct Answer {
  /// With the result that each was given, if the recorded turn had made that call.
  std::vector<std::pair<ToolCall, std::optional<ToolResult>>> calls;
  std::string text;
  /// Why there is no whole reply; else empty.
  std::string fault;
  Spending spent;
  std::optional<Judgement> judgement;
};

struct LivePlan {
  /// Gives the second file's model of that name.
  std::function<const ReadyModel&(const std::string&)> model;
  /// May be null.
  const ReadyModel* judge = nullptr;
  /// No call is sent that could take the sum past either figure.
  Amount cap;
  StopSource* stop = nullptr;
  std::function<void(std::size_t done)> on_progress;
};

struct LiveResult {
  /// One for each sample.
  std::vector<Answer> answers;
  /// The judge's calls too.
  Spending spent;
  bool met_cap = false;
};

Quotation quote(const std::vector<Sample>& samples, const LivePlan& plan);
/// A failure of one call is its answer's `fault`.
Task<LiveResult> ask_live(Environment& environment, const std::vector<Sample>& samples, const LivePlan& plan);

}  // namespace confab::replay
