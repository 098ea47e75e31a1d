#include <doctest/doctest.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "fuzz/target.hpp"

namespace confab::fuzz {
namespace {

std::filesystem::path seeds() { return std::filesystem::path(__FILE__).replace_filename("seeds"); }

TEST_CASE("every seed passes its target, and every target takes one of its seeds") {
  for (const Target& target : all_targets()) {
    bool has_taken_one = false;
    for (const auto& seed : std::filesystem::directory_iterator(seeds() / target.name)) {
      std::ifstream file(seed.path(), std::ios::binary);
      const std::string input(std::istreambuf_iterator<char>(file), {});
      INFO(seed.path().string());
      CHECK_NOTHROW(has_taken_one = target.run(input) || has_taken_one);
    }
    CHECK_MESSAGE(has_taken_one, std::string(target.name));
  }
}

TEST_CASE("every folder of seeds has a target") {
  CHECK(std::distance(std::filesystem::directory_iterator(seeds()), {}) == std::ssize(all_targets()));
}

}  // namespace
}  // namespace confab::fuzz
