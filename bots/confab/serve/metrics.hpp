#pragma once

#include <array>
#include <confab/environment.hpp>
#include <confab/turn.hpp>
#include <cstdint>
#include <map>
#include <string>

namespace confab::serve {

/// What a server has done since it started, in Prometheus's text format. No label holds text that a caller chose.
class Metrics {
 public:
  struct Gauges {
    std::size_t connections = 0;
    std::size_t running_turns = 0;
    std::size_t commands = 0;
    std::size_t body_bytes = 0;
    bool stores_answer = true;
  };

  /// `route` is the method and the pattern.
  void count_request(const std::string& route, int status, Duration took);
  void count_turn(std::string_view bot, const Outcome& outcome);
  void count_reload(std::string_view bot, bool succeeded);

  [[nodiscard]] std::string text(const Gauges& gauges) const;

 private:
  /// By labels.
  using Series = std::map<std::string, std::int64_t>;

  struct Histogram {
    static constexpr std::array<std::int64_t, 8> bounds_ms{5, 25, 100, 500, 2'500, 10'000, 30'000, 120'000};

    std::array<std::int64_t, bounds_ms.size()> within{};
    std::int64_t count = 0;
    Duration sum{};
  };

  Series requests_;
  std::map<std::string, Histogram> durations_;
  Series turns_;
  Series tokens_;
  Series reloads_;
};

}  // namespace confab::serve
