#include <confab/testing/store_contract.hpp>
#include <iostream>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const std::string yaml = "load: ['" + std::string(argv[1]) + "']\nstore: sqlite\n";
  const auto broken = confab::testing::check_store_contract({.yaml = yaml, .has_plain_files = true});
  for (const std::string& promise : broken) std::cerr << promise << '\n';
  return broken.empty() ? 0 : 1;
}
