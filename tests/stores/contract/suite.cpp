#include "stores/contract/suite.hpp"

#include "contract/promise.hpp"

namespace confab::testing {
namespace {

TEST_CASE("the store contract") {
  for (const Promise& promise : store_contract().promises) {
    SUBCASE(promise.words) {
      on_every_store([&](Subject& s) { CHECK_NOTHROW(promise.check(s)); }, promise.needs_durable_store);
    }
  }
}

}  // namespace
}  // namespace confab::testing
