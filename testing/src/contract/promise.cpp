#include "contract/promise.hpp"

#include <filesystem>
#include <stdexcept>

namespace confab::testing {

Contract store_contract() {
  Contract contract;
  add_records_promises(contract);
  add_state_promises(contract);
  add_search_promises(contract);
  add_erasure_promises(contract);
  add_overlap_promises(contract);
  add_lifetime_promises(contract);
  return contract;
}

void expect(bool holds, std::string_view condition, std::string_view example, std::source_location place) {
  if (holds) return;
  std::string message = "expected " + std::string(condition);
  if (!example.empty()) message += " for " + std::string(example);
  const std::string file = std::filesystem::path(place.file_name()).filename();
  throw std::logic_error(message + " (testing/src/contract/" + file + ':' + std::to_string(place.line()) + ')');
}

}  // namespace confab::testing
