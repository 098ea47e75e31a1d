#include <doctest/doctest.h>

#include "models/providers/pace.hpp"

namespace confab::testing {
namespace {

/// A stream whose pieces come at a steady gap.
class SteadyStream : public Clock {
 public:
  explicit SteadyStream(Duration gap) : gap_(gap) {}

  [[nodiscard]] Time now() const override { return now_; }
  AlarmId set_alarm(Duration, std::function<void()>) override { return {}; }
  void cancel_alarm(AlarmId) override {}

  /// The milliseconds of rest before each of so many reads.
  std::vector<Duration::rep> rests(std::size_t count, Duration tolerated) {
    std::vector<Duration::rep> taken;
    while (taken.size() < count) {
      const Duration rest = pace_.rest(tolerated);
      now_ += std::max(rest, gap_);
      pace_.note_piece();
      taken.push_back(rest.count());
    }
    return taken;
  }

 private:
  Duration gap_;
  Time now_;
  Pace pace_{*this};
};

using Rests = std::vector<Duration::rep>;

TEST_CASE("rests begin with the first words, and grow with the reply to what is tolerated") {
  SteadyStream stream(Duration(5));

  CHECK(stream.rests(3, Duration(0)) == Rests{0, 0, 0});
  CHECK(stream.rests(7, Duration(40)) == Rests{0, 0, 10, 20, 40, 40, 40});
  CHECK(stream.rests(2, Duration(160)) == Rests{160, 160});
  CHECK(stream.rests(1, Duration(40)) == Rests{40});
}

TEST_CASE("pieces that come further apart than a rest are each read as they come") {
  SteadyStream stream(Duration(100));

  CHECK(stream.rests(5, Duration(40)) == Rests(5, 0));
}

}  // namespace
}  // namespace confab::testing
