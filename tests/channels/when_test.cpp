#include "reminders/when.hpp"

#include <doctest/doctest.h>

#include <confab/error.hpp>
#include <utility>
#include <vector>

#include "support/printing.hpp"
#include "support/time.hpp"

namespace confab::reminders {
namespace {

using Texts = std::vector<std::string>;

/// Its first times, up to `count`, by Madrid's clocks. They go forward on 29 March 2026, and back on 25 October.
Texts times_of(const std::string& words, std::size_t count = 3, const char* now = "2026-03-27T10:15:00+01:00") {
  const std::string zone = "Europe/Madrid";
  const When when = When::parse(words);
  Texts times;
  for (auto due = when.first(*parse_time(now), zone); due && times.size() < count; due = when.next(*due, *due, zone)) {
    const std::string local = local_words(*due, zone);
    times.push_back(local.substr(local.find(' ') + 1));
  }
  return times;
}

TEST_CASE("a single time is read as people say it") {
  const std::vector<std::pair<std::string, std::string>> cases{{"in 20 minutes", "2026-03-27 10:35"},
                                                               {"In an hour and 5 mins.", "2026-03-27 11:20"},
                                                               {"1h30m", "2026-03-27 11:45"},
                                                               {"in half an hour", "2026-03-27 10:45"},
                                                               {"in 3 days", "2026-03-30 10:15"},
                                                               {"in 72 hours", "2026-03-30 11:15"},
                                                               {"in 2 weeks at 7", "2026-04-10 07:00"},
                                                               {"tomorrow", "2026-03-28 09:00"},
                                                               {"at 8", "2026-03-28 08:00"},
                                                               {"today at 5:30 p.m.", "2026-03-27 17:30"},
                                                               {"at\u00A05:30\u202FPM", "2026-03-27 17:30"},
                                                               {"12am", "2026-03-28 00:00"},
                                                               {"noon", "2026-03-27 12:00"},
                                                               {"18.45", "2026-03-27 18:45"},
                                                               {"Friday at 9", "2026-04-03 09:00"},
                                                               {"next Tuesday, 4pm", "2026-03-31 16:00"},
                                                               {"2026-04-01T14:30:00", "2026-04-01 14:30"},
                                                               {"Wednesday 2026-04-01 14:30", "2026-04-01 14:30"},
                                                               {"on March 8th at 10", "2027-03-08 10:00"},
                                                               {"1 May 2040", "2040-05-01 09:00"},
                                                               {"29 feb", "2028-02-29 09:00"},
                                                               {"2026-03-29 2:30", "2026-03-29 03:30"}};
  for (const auto& [words, time] : cases) CHECK_MESSAGE(times_of(words) == Texts{time}, words);
}

TEST_CASE("a rhythm keeps to the local clock, unless it is in hours") {
  const std::vector<std::pair<std::string, Texts>> cases{
      {"every day at 8", {"2026-03-28 08:00", "2026-03-29 08:00", "2026-03-30 08:00"}},
      {"daily at 2:30", {"2026-03-28 02:30", "2026-03-29 03:30", "2026-03-30 02:30"}},
      {"every weekday at 11", {"2026-03-27 11:00", "2026-03-30 11:00", "2026-03-31 11:00"}},
      {"every fri-sun at 11", {"2026-03-27 11:00", "2026-03-28 11:00", "2026-03-29 11:00"}},
      {"every fri\u2013sun at 11", {"2026-03-27 11:00", "2026-03-28 11:00", "2026-03-29 11:00"}},
      {"Mondays and Thursdays at 7pm", {"2026-03-30 19:00", "2026-04-02 19:00", "2026-04-06 19:00"}},
      {"every weekend", {"2026-03-28 09:00", "2026-03-29 09:00", "2026-04-04 09:00"}},
      {"every 2 weeks on Saturday at 10", {"2026-03-28 10:00", "2026-04-11 10:00", "2026-04-25 10:00"}},
      {"every other day at 11", {"2026-03-27 11:00", "2026-03-29 11:00", "2026-03-31 11:00"}},
      {"every second day at 11", {"2026-03-27 11:00", "2026-03-29 11:00", "2026-03-31 11:00"}},
      {"every month on the 1st at 9:00", {"2026-04-01 09:00", "2026-05-01 09:00", "2026-06-01 09:00"}},
      {"every month on the last day", {"2026-03-31 09:00", "2026-04-30 09:00", "2026-05-31 09:00"}},
      {"every year on 29 February", {"2027-02-28 09:00", "2028-02-29 09:00", "2029-02-28 09:00"}},
      {"every hour", {"2026-03-27 11:15", "2026-03-27 12:15", "2026-03-27 13:15"}},
      {"every 24 hours", {"2026-03-28 10:15", "2026-03-29 11:15", "2026-03-30 11:15"}}};
  for (const auto& [words, times] : cases) CHECK_MESSAGE(times_of(words) == times, words);
}

TEST_CASE("an hour that comes twice fires once") {
  CHECK(times_of("every day at 2:30", 2, "2026-10-24T12:00:00Z") == Texts{"2026-10-25 02:30", "2026-10-26 02:30"});
  CHECK(times_of("every day at 2:30", 1, "2026-10-25T02:10:00+01:00") == Texts{"2026-10-26 02:30"});
}

TEST_CASE("a time that is past has no first") {
  CHECK(times_of("today at 9").empty());
  CHECK(times_of("2025-12-31 23:59").empty());
}

TEST_CASE("what is unclear is refused, not guessed") {
  for (const char* words : {"",
                            "soon",
                            "8",
                            "at 25",
                            "13pm",
                            "8:61",
                            "at 8 in the evening",
                            "at 8 and at 20",
                            "in 1.5 hours",
                            "in 1:30",
                            "at 18h",
                            "every day at 8h",
                            "every day 8h",
                            "every 3 month",
                            "in 0 minutes",
                            "in -5 minutes",
                            "5 minutes ago",
                            "in 999999999999 days",
                            "in 2 months",
                            "every month",
                            "every",
                            "2026-02-30",
                            "2026-04-01T14:30:00Z",
                            "2026-04-01 14:30+02:00",
                            "Monday 2026-04-01",
                            "tomorrow on friday",
                            "monday and tuesday",
                            "every 2 hours at 8",
                            "every 2026-04-01",
                            "0 8 * * 1-5",
                            "3/8 at 9",
                            "in march",
                            "mañana"}) {
    CAPTURE(words);
    CHECK_THROWS_AS(When::parse(words), Error);
  }
}

}  // namespace
}  // namespace confab::reminders
