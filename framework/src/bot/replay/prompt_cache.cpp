#include "bot/replay/prompt_cache.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace confab::replay {
namespace {

constexpr Duration short_cache_life = std::chrono::minutes(5);
constexpr Duration long_cache_life = std::chrono::hours(1);
constexpr double least_cached_tokens = 1024;

std::size_t age_class(Duration age) { return (age > short_cache_life ? 1 : 0) + (age > long_cache_life ? 1 : 0); }
std::size_t size_class(double tokens) {
  return std::min<std::size_t>(std::bit_width(static_cast<std::uint64_t>(tokens / 128)), 7);
}

std::string cache_option(const ModelConfig& model) {
  return model.provider->name == "anthropic" ? model.options.text("cache") : "";
}

}  // namespace

CacheHabits::CacheHabits(const ModelConfig& model) : lifetime_(short_cache_life) {
  const std::string option = cache_option(model);
  if (option == "1h") lifetime_ = long_cache_life;
  if (option == "off") lifetime_ = Duration::min();
  bills_writes_ = !option.empty() && option != "off";
}

void CacheHabits::learn(const Repetition& repetition, const Usage& usage) {
  const auto cached = static_cast<double>(usage.cached_input_tokens);
  const auto add = [size = size_class(repetition.total())](Table& table, Duration age, double part, double whole) {
    Ratio& ratio = table.at(age_class(age)).at(size);
    ratio = {ratio.part + part, ratio.whole + whole};
  };
  if (repetition.fixed > 0) add(fixed_, repetition.fixed_age, std::min(cached, repetition.fixed), repetition.fixed);
  if (repetition.history > 0)
    add(history_, repetition.history_age, std::max(cached - repetition.fixed, 0.0), repetition.history);
  if (static_cast<double>(usage.input_tokens) >= least_cached_tokens) {
    written_.part += static_cast<double>(usage.cache_write_tokens);
    written_.whole += static_cast<double>(usage.input_tokens) - cached;
  }
  has_learned_ = true;
  has_served_ = has_served_ || cached > 0;
  had_chance_ = had_chance_ || (repetition.total() >= least_cached_tokens &&
                                std::max(repetition.fixed_age, repetition.history_age) <= short_cache_life);
}

double CacheHabits::share(const Table& table, double size, Duration age) const {
  const auto& by_size = table.at(age_class(age));
  const std::size_t wanted = size_class(size);
  const auto is_large = [](std::size_t size_at) { return size_at >= size_class(least_cached_tokens); };
  for (std::size_t distance = 0; distance < sizes; ++distance) {
    for (const std::size_t near : {wanted - distance, wanted + distance}) {
      if (near < sizes && is_large(near) == is_large(wanted) && by_size[near].whole > 0)
        return by_size[near].part / by_size[near].whole;
    }
  }
  return is_large(wanted) && age <= lifetime_ && !never_serves() ? 1 : 0;
}

void CacheHabits::apply(const Repetition& repetition, Usage& usage) const {
  const double served = repetition.fixed * share(fixed_, repetition.total(), repetition.fixed_age) +
                        repetition.history * share(history_, repetition.total(), repetition.history_age);
  usage.cached_input_tokens = std::min<std::int64_t>(std::llround(served), usage.input_tokens);
  if (static_cast<double>(usage.input_tokens) < least_cached_tokens) return;
  const double usual = bills_writes_ ? 1 : 0;
  const double written = written_.whole > 0 ? written_.part / written_.whole : usual;
  usage.cache_write_tokens =
      std::llround(written * static_cast<double>(usage.input_tokens - usage.cached_input_tokens));
}

std::optional<Duration> PromptUses::note(std::uint64_t prompt, Time time) {
  const std::optional<Duration> close = note_in(short_cache_life, prompt, time);
  const std::optional<Duration> far = note_in(long_cache_life, prompt, time);
  return close && far ? std::min(close, far) : std::max(close, far);
}

std::optional<Duration> PromptUses::note_in(Duration length, std::uint64_t prompt, Time time) {
  // Periods that follow each other get places that do, so those of one prompt do not collide for months.
  const std::uint64_t key = prompt * static_cast<std::uint64_t>(length.count() + 1) +
                            static_cast<std::uint64_t>(time.time_since_epoch() / length);
  const Period& previous = periods_[(key - 1) % periods_.size()];
  Period& current = periods_[key % periods_.size()];
  std::optional<Duration> age;
  if (previous.key == key - 1) age = time - previous.latest;
  if (current.key != key) {
    current = {key, time, time};
    return age;
  }
  if (current.earliest <= time) age = time - (current.latest <= time ? current.latest : current.earliest);
  current = {key, std::min(current.earliest, time), std::max(current.latest, time)};
  return age;
}

}  // namespace confab::replay
