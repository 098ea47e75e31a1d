#pragma once

#include <confab/environment.hpp>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "config/faults.hpp"

namespace confab::cases {

struct Failure {
  Position position;
  std::string what;
  /// Each a label, such as "expected" or "got", and its text.
  std::vector<std::pair<std::string, std::string>> details;
  /// The number of the turn; 0 if it is about the whole case.
  int turn = 0;
};

struct CaseResult {
  std::string name;
  Position position;
  std::vector<Failure> failures;
  /// It could not be taken to its end, as when its recording is stale.
  bool broke_off = false;
  /// Where its replies came from, such as "recorded".
  std::string source;
  /// All that was said and called, for people.
  std::string transcript;
  /// How many questions the judge answered.
  int verdicts = 0;
  Duration took{};
};

}  // namespace confab::cases
