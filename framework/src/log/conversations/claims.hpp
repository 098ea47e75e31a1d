#pragma once

#include <confab/environment.hpp>
#include <confab/store.hpp>
#include <memory>
#include <string>

namespace confab {

/// As `Store::claim`, but waits until it is free.
Task<std::unique_ptr<Claim>> wait_for_claim(Environment& environment, Store& store, Scope scope, std::string job);

/// Whoever erases from a conversation that is in use holds this, in any process. So does whoever writes to it from
/// outside its line, from seeing that it is still there until the write is done. Its holder must not wait for a line.
inline Task<std::unique_ptr<Claim>> claim_erasure(Environment& environment, Store& store, Scope conversation) {
  return wait_for_claim(environment, store, std::move(conversation), "erasure");
}
/// Null while someone else has it.
inline Task<std::unique_ptr<Claim>> try_claim_erasure(Store& store, Scope conversation) {
  const std::string job = "erasure";
  co_return co_await store.claim(conversation, job);
}

}  // namespace confab
