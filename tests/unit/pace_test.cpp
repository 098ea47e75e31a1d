#include <doctest/doctest.h>

#include <vector>

#include "models/providers/pace.hpp"

namespace confab::testing {
namespace {

using Rests = std::vector<Duration::rep>;

/// A stream whose pieces come at a steady gap.
struct SteadyStream {
  /// The milliseconds of rest before each of so many reads.
  Rests rests(std::size_t count, Duration tolerated) {
    Rests taken;
    while (taken.size() < count) {
      const Duration rest = pace.rest(now, tolerated);
      now += std::max(rest, gap);
      pace.note_wait(std::max(gap - rest, Duration()));
      taken.push_back(rest.count());
    }
    return taken;
  }

  Duration gap;
  Time now;
  Pace pace;
};

TEST_CASE("rests begin with the first words, and grow with the reply to what is tolerated") {
  SteadyStream stream{Duration(5)};

  CHECK(stream.rests(3, Duration(0)) == Rests{0, 0, 0});
  CHECK(stream.rests(7, Duration(32)) == Rests{0, 0, 0, 15, 30, 32, 32});
  CHECK(stream.rests(2, Duration(128)) == Rests{124, 128});
  CHECK(stream.rests(1, Duration(32)) == Rests{32});
}

TEST_CASE("pieces of which a rest would gather only one are each read as they come") {
  SteadyStream stream{Duration(20)};

  CHECK(stream.rests(9, Duration(32)) == Rests(9, 0));
}

}  // namespace
}  // namespace confab::testing
