#include <algorithm>

#include "stores/contract/model.hpp"
#include "stores/contract/suite.hpp"

namespace confab::testing {
namespace {

void compare_a_read(Subject& s, const StoreModel& model, StepMaker& maker) {
  const Scope conversation = maker.conversation();
  const StoreModel::Content& content = model.content_of(conversation);
  const RecordRange range{maker.below(content.revision + 2), maker.below(content.revision + 2),
                          maker.below(2) == 0 ? Direction::forward : Direction::backward, 1 + maker.below(9)};
  std::vector<StoredRecord> expected;
  for (const auto& [seq, json] : content.records) {
    if (range.from <= seq && seq <= range.to) expected.push_back({seq, json});
  }
  if (range.direction == Direction::backward) std::ranges::reverse(expected);
  REQUIRE(s.records(conversation, range) == expected);

  const Scope scope = maker.scope();
  const std::string key = maker.key();
  REQUIRE(s.value(scope, key) == model.value(scope, key));
}

TEST_CASE("random steps leave a store as they leave a plain model") {
  for (const SubjectType& type : subject_types()) {
    for (const std::uint64_t seed : {1, 2}) {
      const auto subject = type.make();
      StoreModel model;
      StepMaker maker(seed);
      for (int count = 1; count <= 200; ++count) {
        INFO(type.name, ", seed ", seed, ", step ", count);
        const Step step = maker.next(model);
        REQUIRE(take_step(*subject, step) == model.apply(step));
        if (type.durable && maker.below(25) == 0) subject->reopen();
        compare_a_read(*subject, model, maker);
        if (count % 25 == 0) REQUIRE(StoreModel::read_from(*subject) == model);
      }
    }
  }
}

TEST_CASE("a store that is destroyed without closing loses nothing, and its claims end") {
  on_every_durable_store([](Subject& s) {
    const Append append{chat, 0, {record(1)}, {{bot, "key", "1"}}};
    s.append(append);
    s.await(s.store->claim("name"));

    s.store.reset();
    s.store = s.open(Access::write);

    s.append(append);
    CHECK(s.records(chat) == append.records);
    CHECK(s.value(bot, "key") == "1");
    CHECK(s.await(s.store->claim("name")).get() != nullptr);
  });
}

TEST_CASE("a reader sees what the writer has stored, writes nothing and changes no file") {
  on_every_durable_store([](Subject& s) {
    s.append({chat, 0, {record(1)}, {{bot, "key", "1"}}});
    const auto before = s.raw_bytes();
    const auto writer = std::exchange(s.store, s.open(Access::read));

    CHECK(s.records(chat) == std::vector{record(1)});
    CHECK(s.value(bot, "key") == "1");
    CHECK(s.scopes(bot) == std::vector{bot, chat});
    CHECK(code_of([&] { s.append(appending(chat, 1, 1)); }));
    CHECK(code_of([&] { s.write({{bot, "key", "2"}}); }));
    CHECK(code_of([&] { s.run(s.store->erase_records(chat, 1, 1)); }));
    CHECK(code_of([&] { s.run(s.store->erase(bot)); }));
    CHECK(code_of([&] { s.run(s.store->scrub()); }));
    s.run(s.store->close());
    CHECK((s.raw_bytes() == before));
  });
}

}  // namespace
}  // namespace confab::testing
