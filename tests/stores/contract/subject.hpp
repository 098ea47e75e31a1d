#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <contract/subject.hpp>

namespace confab::testing {

struct SubjectType {
  std::string name;
  /// Whether what is stored outlives the `Store` object.
  bool durable = true;
  std::function<std::unique_ptr<Subject>()> make;
};

/// A program that links the contract suite defines this.
std::vector<SubjectType> subject_types();

}  // namespace confab::testing
