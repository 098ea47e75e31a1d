#pragma once

#include <source_location>
#include <string>
#include <string_view>
#include <vector>

#include "contract/subject.hpp"

namespace confab::testing {

/// One thing that stores must do. `check` gets an empty store, and throws if the promise is broken.
struct Promise {
  const char* words;
  bool needs_durable_store;
  void (*check)(Subject&);
};

struct Contract {
  void of_all_stores(const char* words, void (*check)(Subject&)) { promises.push_back({words, false, check}); }
  void of_durable_stores(const char* words, void (*check)(Subject&)) { promises.push_back({words, true, check}); }

  std::vector<Promise> promises;
};

Contract store_contract();

void add_records_promises(Contract& contract);
void add_state_promises(Contract& contract);
void add_search_promises(Contract& contract);
void add_erasure_promises(Contract& contract);
void add_overlap_promises(Contract& contract);
void add_lifetime_promises(Contract& contract);

/// Unless `holds`, throws what is no `Error`, so that it is not taken for the store's own.
void expect(bool holds, std::string_view condition, std::string_view example = {},
            std::source_location place = std::source_location::current());

}  // namespace confab::testing

#define EXPECT(...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)
#define EXPECT_FOR(example, ...) expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, example)
