#pragma once

#include <doctest/doctest.h>

#include "stores/contract/subject.hpp"

namespace confab::testing {

/// Runs `body` on a new store of each type.
template <class Body>
void on_every_store(const Body& body, bool only_durable = false) {
  for (const SubjectType& type : subject_types()) {
    if (only_durable && !type.durable) continue;
    SUBCASE(type.name.c_str()) { body(*type.make()); }
  }
}

}  // namespace confab::testing
