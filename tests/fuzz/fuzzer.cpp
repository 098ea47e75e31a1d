#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <iostream>

#include "fuzz/target.hpp"

namespace {

confab::fuzz::Target chosen_target() {
  const char* name = std::getenv("CONFAB_FUZZ_TARGET");  // NOLINT(concurrency-mt-unsafe): nothing sets a variable.
  const confab::fuzz::Targets targets = confab::fuzz::all_targets();
  const auto found = std::ranges::find(targets, name != nullptr ? name : "", &confab::fuzz::Target::name);
  if (found != targets.end()) return *found;
  std::cerr << "set CONFAB_FUZZ_TARGET to the name of a folder in tests/fuzz/seeds\n";
  std::_Exit(2);
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const confab::fuzz::Target target = chosen_target();
  target.run({reinterpret_cast<const char*>(data), size});
  return 0;
}
