#include <doctest/doctest.h>

#include "plugins/helpers.hpp"

namespace confab::testing {
namespace {

using std::chrono::days;

TEST_CASE_FIXTURE(TestBot, "a running bot erases each turn within a day of its expiry, and goes on") {
  start("retention: 90d");
  send("January");
  wait(days(60));
  send("March");
  wait(days(29));
  CHECK(transcript().size() == 4);

  wait(days(2) + Duration(1));
  CHECK(transcript() == Texts{"user:March", "assistant:re: March"});
  send("April");
  CHECK(last_request() == Texts{"user:March", "assistant:re: March", "user:April"});

  wait(days(92));
  CHECK(transcript().empty());
  send("July");
  CHECK(last_request() == Texts{"user:July"});
}

TEST_CASE_FIXTURE(TestBot, "a restart reads the history only if a sweep is due, or the retention has changed") {
  start("retention: 90d");
  for (int turn = 0; turn < 5; ++turn) send("Hello");
  wait(days(10) + std::chrono::hours(1));

  store.records_read = 0;
  restart();
  environment.settle();
  CHECK(store.records_read == 0);

  start("retention: 5d");
  send("Fresh");
  CHECK(last_request() == Texts{"user:Fresh"});
}

}  // namespace
}  // namespace confab::testing
