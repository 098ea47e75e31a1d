#include "log/quotes/erasure_count.hpp"

#include <charconv>
#include <utility>
#include <vector>

#include "log/conversations/unlisting.hpp"
#include "log/files/references.hpp"

namespace confab::erasure_count {
namespace {

std::uint64_t count_in(const std::optional<std::string>& stored) {
  std::uint64_t count = 0;
  if (stored) std::from_chars(stored->data(), stored->data() + stored->size(), count);
  return count;
}

/// Never goes back, so that a count is never seen again with other messages.
Task<> advance(Store& store, std::string bot, bool is_end) {
  const Scope scope{.bot = std::move(bot)};
  for (bool is_written = false; !is_written;) {
    const std::optional<std::string> stored = co_await store.read_state(scope, key);
    const std::uint64_t count = count_in(stored);
    if (is_end ? !stored : count % 2 == 1) co_return;
    const std::uint64_t next = (count | 1U) + (is_end ? 1 : 0);
    const std::vector<StateWrite> write{{scope, key, std::to_string(next), StateWrite::Expected{stored}}};
    is_written = co_await store.write_state(write);
  }
}

}  // namespace

Task<std::optional<std::uint64_t>> read(Store& store, std::string bot) {
  const Scope scope{.bot = std::move(bot)};
  const std::uint64_t count = count_in(co_await store.read_state(scope, key));
  co_return count % 2 == 0 ? std::optional(count) : std::nullopt;
}

Task<> begin(Store& store, std::string bot) { return advance(store, std::move(bot), false); }

Task<> end(Store& store, std::string bot) { return advance(store, std::move(bot), true); }

}  // namespace confab::erasure_count

confab::Task<> confab::erase_draft(Store& store, Scope conversation) {
  co_await release_files(store, conversation);
  co_await erase_indexed(store, conversation);
  co_await erasure_count::end(store, conversation.bot);
}
