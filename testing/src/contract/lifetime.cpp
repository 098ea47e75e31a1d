#include <algorithm>

#include "contract/model.hpp"
#include "contract/promise.hpp"

namespace confab::testing {
namespace {

void compare_a_read(Subject& s, const StoreModel& model, StepMaker& maker, const std::string& which) {
  const Scope conversation = maker.conversation();
  const StoreModel::Content& content = model.content_of(conversation);
  const RecordRange range{maker.below(content.revision + 2), maker.below(content.revision + 2),
                          maker.below(2) == 0 ? Direction::forward : Direction::backward, 1 + maker.below(9)};
  std::vector<StoredRecord> expected;
  for (const auto& [seq, json] : content.records) {
    if (range.from <= seq && seq <= range.to) expected.push_back({seq, json});
  }
  if (range.direction == Direction::backward) std::ranges::reverse(expected);
  EXPECT_FOR(which, s.records(conversation, range) == expected);

  const Scope scope = maker.scope();
  const std::string key = maker.key();
  EXPECT_FOR(which, s.value(scope, key) == model.value(scope, key));
}

void take_random_steps(Subject& s, bool reopens) {
  StoreModel model;
  StepMaker maker(reopens ? 2 : 1);
  for (int count = 1; count <= 200; ++count) {
    const std::string which = "step " + std::to_string(count);
    const Step step = maker.next(model);
    EXPECT_FOR(which, take_step(s, step) == model.apply(step));
    if (reopens && maker.below(12) == 0) s.reopen();
    compare_a_read(s, model, maker, which);
    if (count % 25 == 0) EXPECT_FOR(which, StoreModel::read_from(s) == model);
  }
}

}  // namespace

void add_lifetime_promises(Contract& contract) {
  contract.of_all_stores("random steps leave a store as they leave a plain model",
                         [](Subject& s) { take_random_steps(s, false); });

  contract.of_durable_stores("so do random steps between which the store is closed and opened",
                             [](Subject& s) { take_random_steps(s, true); });

  contract.of_durable_stores("a store that is destroyed without closing loses nothing, and its claims end",
                             [](Subject& s) {
                               const Append append{chat, 0, {record(1)}, {{bot, "key", "1"}}};
                               s.append(append);
                               s.await(s.store->claim(chat, "name"));

                               s.store.reset();
                               s.store = s.open(Access::write);

                               s.append(append);
                               EXPECT(s.records(chat) == append.records);
                               EXPECT(s.value(bot, "key") == "1");
                               EXPECT(s.await(s.store->claim(chat, "name")).get() != nullptr);
                             });

  contract.of_durable_stores("a reader sees what the writer has stored, writes nothing and changes no file",
                             [](Subject& s) {
                               s.append({chat, 0, {record(1)}, {{bot, "key", "1"}}});
                               const auto before = s.raw_bytes();
                               const auto writer = std::exchange(s.store, s.open(Access::read));

                               EXPECT(s.records(chat) == std::vector{record(1)});
                               EXPECT(s.value(bot, "key") == "1");
                               EXPECT(s.scopes(bot) == std::vector{bot, chat});
                               EXPECT(code_of([&] { s.append(appending(chat, 1, 1)); }));
                               EXPECT(code_of([&] { s.write({{bot, "key", "2"}}); }));
                               EXPECT(code_of([&] { s.run(s.store->erase_records(chat, 1, 1)); }));
                               EXPECT(code_of([&] { s.run(s.store->erase(bot)); }));
                               EXPECT(code_of([&] { s.run(s.store->scrub()); }));
                               s.run(s.store->close());
                               EXPECT(s.raw_bytes() == before);
                             });
}

}  // namespace confab::testing
