#pragma once

#include <confab/environment.hpp>
#include <cstdint>
#include <initializer_list>

namespace confab::simulation {

/// SplitMix64, which gives the same numbers with any standard library and costs nothing to seed.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  std::size_t below(std::size_t limit) { return next() % limit; }
  std::size_t between(std::size_t least, std::size_t most) { return least + below(most - least + 1); }
  bool percent(std::size_t chance) { return below(100) < chance; }
  Duration up_to(Duration most) { return Duration(below(static_cast<std::size_t>(most.count()) + 1)); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  std::uint64_t state_;
};

}  // namespace confab::simulation
