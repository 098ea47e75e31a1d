#include "stores/contract/suite.hpp"
#include "support/async.hpp"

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

TEST_CASE("overlapping appends are each stored, and seen by the next read") {
  on_every_store([](Subject& s) {
    const auto failures = side_by_side(s, 16, [&](int number) -> Task<> {
      const Scope conversation = numbered_chat(number);
      for (Seq follows = 0; follows < 10; follows += 2) {
        const Append append = appending(conversation, follows, 2, conversation.conversation);
        co_await s.store->append(append);
        const auto stored = co_await s.store->read(conversation, {.from = follows + 1});
        CHECK(stored == append.records);
      }
    });
    for (const auto& failure : failures) CHECK_FALSE(failure);
    CHECK(s.scopes(bot).size() == 16);
  });
}

TEST_CASE("overlapping updates of one key lose none") {
  on_every_store([](Subject& s) {
    const std::string key = "count";
    side_by_side(s, 12, [&](int) -> Task<> {
      for (bool written = false; !written;) {
        const auto old = co_await s.store->read_state(bot, key);
        const std::vector<StateWrite> writes{
            {bot, key, std::to_string(std::stoi(old.value_or("0")) + 1), StateWrite::Expected{old}}};
        written = co_await s.store->write_state(writes);
      }
    });
    CHECK(s.value(bot, key) == "12");
  });
}

TEST_CASE("a conflict fails its own append and none beside it") {
  on_every_store([](Subject& s) {
    const auto failures = side_by_side(s, 8, [&](int number) -> Task<> {
      const Append append = appending(numbered_chat(number), number % 2, 1);
      co_await s.store->append(append);
    });
    for (int number = 0; number < 8; ++number) {
      CHECK(failures[number].has_value() == (number % 2 == 1));
      CHECK(s.revision(numbered_chat(number)) == (number % 2 == 1 ? 0 : 1));
    }
  });
}

TEST_CASE("erasing and scrubbing may overlap the calls of other conversations") {
  on_every_store([](Subject& s) {
    s.append(appending(chat, 0, 1));
    const auto failures = side_by_side(s, 6, [&](int number) -> Task<> {
      const Scope conversation = numbered_chat(number);
      for (Seq follows = 0; follows < 4; ++follows) {
        if (number == 0) co_await s.store->erase(chat);
        if (number == 1) co_await s.store->scrub();
        const Append append = appending(conversation, follows, 1);
        co_await s.store->append(append);
        const auto stored = co_await s.store->read(conversation, {});
        CHECK(stored.size() == follows + 1);
      }
    });
    for (const auto& failure : failures) CHECK_FALSE(failure);
    CHECK(s.revision(chat) == 0);
  });
}

TEST_CASE("cancelling one caller neither fails nor strands the others") {
  on_every_store([](Subject& s) {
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
    for (int number = 1; number < 4; ++number) CHECK(s.revision(numbered_chat(number)) == 1);
  });
}

}  // namespace
}  // namespace confab::testing
