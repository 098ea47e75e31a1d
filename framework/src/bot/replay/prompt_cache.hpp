#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "config/config.hpp"

namespace confab::replay {

/// What a request repeats of earlier ones to its model, in tokens, and how long ago those were sent.
struct Repetition {
  /// The system prompt and the tools, which any conversation may have sent.
  double fixed = 0;
  Duration fixed_age{};
  /// The messages that follow.
  double history = 0;
  Duration history_age{};

  [[nodiscard]] double total() const { return fixed + history; }
};

/// What a service's prompt cache does with repetitions: the share that it has served, by their size and age.
class CacheHabits {
 public:
  /// What is assumed until it has shown otherwise: all of a prefix of 1,024 tokens or more, for five minutes, or for
  /// as long as the model's `cache` says.
  explicit CacheHabits(const ModelConfig& model);

  void learn(const Repetition& repetition, const Usage& usage);
  /// Sets the tokens read and written, for `usage.input_tokens`.
  void apply(const Repetition& repetition, Usage& usage) const;

  [[nodiscard]] bool has_learned() const { return has_learned_; }
  /// It had prompts that any cache would serve, and reported none of them as cached.
  [[nodiscard]] bool never_serves() const { return had_chance_ && !has_served_; }
  [[nodiscard]] bool has_served() const { return has_served_; }

 private:
  struct Ratio {
    double part = 0;
    double whole = 0;
  };
  /// Sizes double from 128 tokens on; ages are up to five minutes, up to an hour, and more.
  static constexpr std::size_t sizes = 8;
  using Table = std::array<std::array<Ratio, sizes>, 3>;

  [[nodiscard]] double share(const Table& table, double size, Duration age) const;

  Duration lifetime_;
  bool bills_writes_;
  Table fixed_{};
  Table history_{};
  /// Of the input that was not read from the cache.
  Ratio written_;
  bool has_learned_ = false;
  bool had_chance_ = false;
  bool has_served_ = false;
};

/// When each system prompt was sent. Conversations may come one after another rather than in order of time. It has a
/// fixed size, and forgets what collides.
class PromptUses {
 public:
  /// Notes this use. Gives about how long before it there was another, if that was within an hour or so.
  std::optional<Duration> note(std::uint64_t prompt, Time time);

 private:
  struct Period {
    std::uint64_t key = 0;
    Time earliest;
    Time latest;
  };

  std::optional<Duration> note_in(Duration length, std::uint64_t prompt, Time time);

  std::vector<Period> periods_{std::size_t{1} << 15};
};

}  // namespace confab::replay
