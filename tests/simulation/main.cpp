#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "simulation/simulation.hpp"

namespace confab::simulation {
namespace {

constexpr std::string_view usage = R"(Usage: scripts/simulate [OPTION...]
  --store json|rocksdb  The store; json by default.
  --seed N              The first seed; 1 by default.
  --seeds N             How many seeds to run; 1000 by default, or 1 with --seed.
  --every-write         Run each seed once for each change to the disk, and crash it there.
  --crash-at N          Run just one of those.
  --trace               Print every event.
)";

struct Arguments {
  Run first;
  std::uint64_t seeds = 1000;
  bool sweeps = false;
};

std::uint64_t number_from(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, fault] = std::from_chars(text.begin(), text.end(), number);
  if (fault != std::errc() || end != text.end()) throw std::invalid_argument(fmt::format("{} is not a number", text));
  return number;
}

Arguments parse_arguments(const std::vector<std::string_view>& words) {
  Arguments arguments;
  std::optional<std::uint64_t> seeds;
  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string_view option = *word;
    const auto value = [&] {
      if (++word == words.end()) throw std::invalid_argument(fmt::format("{} needs a value", option));
      return *word;
    };
    if (option == "--store") {
      arguments.first.store = value();
    } else if (option == "--seed") {
      arguments.first.seed = number_from(value());
      arguments.seeds = 1;
    } else if (option == "--seeds") {
      seeds = number_from(value());
    } else if (option == "--crash-at") {
      arguments.first.crash_at = number_from(value());
    } else if (option == "--every-write") {
      arguments.sweeps = true;
    } else if (option == "--trace") {
      arguments.first.prints_trace = true;
    } else {
      throw std::invalid_argument(fmt::format("there is no option {}", option));
    }
  }
  if (arguments.first.store != "json" && arguments.first.store != "rocksdb")
    throw std::invalid_argument(fmt::format("the store {} cannot be simulated", arguments.first.store));
  arguments.seeds = seeds.value_or(arguments.seeds);
  return arguments;
}

/// Of the run that is under way.
std::string replay_hint;

void report_signal(int signal) {
  std::ignore = write(STDOUT_FILENO, replay_hint.data(), replay_hint.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

class Campaign {
 public:
  /// Returns whether it reached its `crash_at`.
  bool add(const Run& run) {
    replay_hint = fmt::format("  replay: scripts/simulate --store {} --seed {}{} --trace\n", run.store, run.seed,
                              run.crash_at ? fmt::format(" --crash-at {}", *run.crash_at) : "");
    constexpr unsigned seconds_for_a_deadlock = 120;
    alarm(run.prints_trace ? 0 : seconds_for_a_deadlock);
    const Verdict verdict = simulate(run);
    ++runs_;
    digest_ = Dice(digest_ ^ verdict.digest).next();
    for (const auto& [what, count] : verdict.counts) counts_[what] += count;
    if (verdict.failure) {
      ++failures_;
      fmt::print("seed {}: {}\n{}", run.seed, *verdict.failure, replay_hint);
      std::fflush(stdout);
    }
    return verdict.reached_crash;
  }

  [[nodiscard]] bool has_seen_enough() const { return failures_ >= 10; }

  int report() const {
    for (const auto& [what, count] : counts_) fmt::print("{:>10} {}\n", count, what);
    fmt::print("{} runs, {} failed, digest {:016x}\n", runs_, failures_, digest_);
    return failures_ == 0 ? 0 : 1;
  }

 private:
  std::uint64_t runs_ = 0;
  std::uint64_t failures_ = 0;
  std::uint64_t digest_ = 0;
  Counts counts_;
};

int run_campaign(const Arguments& arguments) {
  for (const int signal : {SIGABRT, SIGALRM, SIGBUS, SIGILL, SIGSEGV}) std::signal(signal, report_signal);
  Campaign campaign;
  Run run = arguments.first;
  for (std::uint64_t done = 0; done < arguments.seeds && !campaign.has_seen_enough(); ++done, ++run.seed) {
    if (arguments.sweeps) run.crash_at = 0;
    while (campaign.add(run) && arguments.sweeps && !campaign.has_seen_enough()) ++*run.crash_at;
  }
  return campaign.report();
}

}  // namespace
}  // namespace confab::simulation

int main(int count, char** words) {
  using namespace confab::simulation;
  const std::vector<std::string_view> given(words + 1, words + count);
  if (given == std::vector<std::string_view>{"--help"}) {
    fmt::print("{}", usage);
    return 0;
  }
  try {
    return run_campaign(parse_arguments(given));
  } catch (const std::invalid_argument& mistake) {
    fmt::print(stderr, "{}\n{}", mistake.what(), usage);
    return 2;
  }
}
