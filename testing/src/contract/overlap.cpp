#include <confab/async.hpp>

#include "contract/promise.hpp"

namespace confab::testing {
namespace {

Scope numbered_chat(int number) { return {"bot", "ana", std::to_string(number)}; }

/// Runs `body` for each number below `count`, side by side, and returns how each failed.
std::vector<std::optional<Error>> side_by_side(Subject& s, int count, const std::function<Task<>(int)>& body) {
  std::vector<std::optional<Error>> failures(count);
  TaskGroup tasks(s.environment());
  for (int number = 0; number < count; ++number) {
    tasks.spawn([&, number]() -> Task<> { failures[number] = co_await attempt(body(number)); });
  }
  s.run(tasks.join());
  return failures;
}

void throw_first(const std::vector<std::optional<Error>>& failures) {
  for (const auto& failure : failures) {
    if (failure) throw Error(*failure);
  }
}

}  // namespace

void add_overlap_promises(Contract& contract) {
  contract.of_all_stores("overlapping appends are each stored, and seen by the next read", [](Subject& s) {
    const auto failures = side_by_side(s, 16, [&](int number) -> Task<> {
      const Scope conversation = numbered_chat(number);
      for (Seq follows = 0; follows < 10; follows += 2) {
        const Append append = appending(conversation, follows, 2, conversation.conversation);
        co_await s.store->append(append);
        const auto stored = co_await s.store->read(conversation, {.from = follows + 1});
        EXPECT(stored == append.records);
      }
    });
    throw_first(failures);
    EXPECT(s.scopes(bot).size() == 16);
  });

  contract.of_all_stores("overlapping updates of one key lose none", [](Subject& s) {
    const std::string key = "count";
    side_by_side(s, 12, [&](int) -> Task<> {
      for (bool written = false; !written;) {
        const auto old = co_await s.store->read_state(bot, key);
        const std::vector<StateWrite> writes{
            {bot, key, std::to_string(std::stoi(old.value_or("0")) + 1), StateWrite::Expected{old}}};
        written = co_await s.store->write_state(writes);
      }
    });
    EXPECT(s.value(bot, key) == "12");
  });

  contract.of_all_stores("a conflict fails its own append and none beside it", [](Subject& s) {
    const auto failures = side_by_side(s, 8, [&](int number) -> Task<> {
      const Append append = appending(numbered_chat(number), number % 2, 1);
      co_await s.store->append(append);
    });
    for (int number = 0; number < 8; ++number) {
      EXPECT(failures[number].has_value() == (number % 2 == 1));
      EXPECT(s.revision(numbered_chat(number)) == (number % 2 == 1 ? 0 : 1));
    }
  });

  contract.of_all_stores("erasing and scrubbing may overlap the calls of other conversations", [](Subject& s) {
    s.append(appending(chat, 0, 1));
    const auto failures = side_by_side(s, 6, [&](int number) -> Task<> {
      const Scope conversation = numbered_chat(number);
      for (Seq follows = 0; follows < 4; ++follows) {
        if (number == 0) co_await s.store->erase(chat);
        if (number == 1) co_await s.store->scrub();
        const Append append = appending(conversation, follows, 1);
        co_await s.store->append(append);
        const auto stored = co_await s.store->read(conversation, {});
        EXPECT(stored.size() == follows + 1);
      }
    });
    throw_first(failures);
    EXPECT(s.revision(chat) == 0);
  });

  contract.of_all_stores("cancelling one caller neither fails nor strands the others", [](Subject& s) {
    TaskGroup tasks(s.environment());
    std::vector<TaskGroup::Canceller> cancellers;
    cancellers.reserve(4);
    for (int number = 0; number < 4; ++number) {
      cancellers.push_back(tasks.spawn([&, number]() -> Task<> {
        if (number == 3) cancellers.front()();
        const Append append = appending(numbered_chat(number), 0, 1);
        co_await s.store->append(append);
      }));
    }
    s.run(tasks.join());
    for (int number = 1; number < 4; ++number) EXPECT(s.revision(numbered_chat(number)) == 1);
  });
}

}  // namespace confab::testing
