#include "contract/promise.hpp"

namespace confab::testing {
namespace {

using namespace std::string_literals;
using Entries = std::vector<StateEntry>;
using Expected = StateWrite::Expected;
using Scopes = std::vector<Scope>;

}  // namespace

void add_state_promises(Contract& contract) {
  contract.of_all_stores("state is set, overwritten and removed, in each scope apart", [](Subject& s) {
    for (const Scope& scope : {bot, ana, chat}) {
      EXPECT(s.value(scope, "key") == std::nullopt);
      EXPECT(s.write({{scope, "key", "1"}, {scope, "gone", "1"}}));
      EXPECT(s.write({{scope, "key", R"( {"b": 1.0,"a":"\u0000"} )"}, {scope, "gone"}, {scope, "never there"}}));
    }
    for (const Scope& scope : {bot, ana, chat}) {
      EXPECT(s.entries(scope) == Entries{{"key", R"( {"b": 1.0,"a":"\u0000"} )"}});
    }
    EXPECT(s.revision(chat) == 0);
  });

  contract.of_all_stores("null is a value, and the last write to a key in one call wins", [](Subject& s) {
    EXPECT(s.write({}));
    EXPECT(s.write({{bot, "a", "1"}, {bot, "a", "null"}, {bot, "b", "1"}, {bot, "b"}}));
    EXPECT(s.entries(bot) == Entries{{"a", "null"}});
  });

  contract.of_all_stores("state is written only if every expected value holds", [](Subject& s) {
    EXPECT(s.write({{bot, "key", "1", Expected{}}}));
    EXPECT(!s.write({{ana, "other", "1"}, {bot, "key", "2", Expected{}}}));
    EXPECT(!s.write({{ana, "other", "1"}, {bot, "key", "2", Expected{"0"}}}));
    EXPECT(!s.write({{ana, "other", "1", Expected{"1"}}}));
    EXPECT(s.scopes(bot) == Scopes{bot});
    EXPECT(s.value(bot, "key") == "1");
    EXPECT(s.write({{bot, "key", std::nullopt, Expected{"1"}}}));
    EXPECT(s.value(bot, "key") == std::nullopt);
  });

  contract.of_all_stores(
      "an append writes its records and the state of any scopes together, or neither", [](Subject& s) {
        s.append({chat, 0, {record(1)}, {{bot, "a", "1"}, {ana, "b", "2"}, {other_chat, "c", "3"}}});
        const Append refused{chat, 1, {record(2)}, {{bot, "a", "9"}, {ana, "b", "9", Expected{"1"}}}};

        EXPECT(code_of([&] { s.append(refused); }) == Errc::store_conflict);

        EXPECT(s.numbers(chat) == std::vector<Seq>{1});
        EXPECT(s.value(bot, "a") == "1");
        EXPECT(s.value(ana, "b") == "2");
        EXPECT(s.value(other_chat, "c") == "3");
      });

  contract.of_all_stores("keys are listed bytewise, by prefix and after a key", [](Subject& s) {
    const std::vector<std::string> keys{
        "", "\0"s, "\n\"\\", "a", "a\0"s, "a/", "a/1", "a/é", "a0", "b", std::string(4096, 'z'), "😀"};
    Entries all;
    for (const std::string& key : keys) {
      s.write({{chat, key, json_string(key)}});
      all.push_back({key, json_string(key)});
    }
    s.append(appending(chat, 0, 1));
    const auto slice = [&](int first, int last) { return Entries(all.begin() + first, all.begin() + last); };

    EXPECT(s.entries(chat, {.limit = 5}) == all);
    EXPECT(s.entries(chat, {.prefix = "a/", .limit = 1}) == slice(5, 8));
    EXPECT(s.entries(chat, {.prefix = "a/", .after = ""}) == slice(5, 8));
    EXPECT(s.entries(chat, {.prefix = "a/", .after = "a/0"}) == slice(6, 8));
    EXPECT(s.entries(chat, {.prefix = "a/", .after = "b"}).empty());
    EXPECT(s.entries(chat, {.after = ""}) == slice(1, 12));
    EXPECT(s.entries(chat, {.limit = 0}).empty());
  });

  contract.of_all_stores("a listing has the scopes with a revision or state, from the given one down", [](Subject& s) {
    const Scope anatole{"bot", "anatole", "chat"};
    s.append(appending(chat, 0, 100));
    s.append(appending(anatole, 0, 1));
    s.append(appending({"bot2", "ana", "chat"}, 0, 1));
    std::vector<StateWrite> writes{{bot, "key", "1"}, {other_chat, "key", "1"}, {{"bot", "gone"}, "key", "1"}};
    for (int key = 0; key < 100; ++key) writes.push_back({ana, std::to_string(key), "1"});
    s.write(writes);
    s.write({{{"bot", "gone"}, "key"}});

    for (const std::size_t page : {1, 2, 256})
      EXPECT(s.scopes(bot, page) == Scopes{bot, ana, chat, other_chat, anatole});
    EXPECT(s.scopes(ana) == Scopes{ana, chat, other_chat});
    EXPECT(s.scopes(chat) == Scopes{chat});
    EXPECT(s.await(s.store->list(bot, Scope{"bot", "ana", "d"}, 1)) == Scopes{other_chat});
    EXPECT(s.await(s.store->list(ana, anatole, 9)).empty());
    EXPECT(s.await(s.store->list(ana, bot, 1)) == Scopes{ana});
  });

  contract.of_all_stores("a name has one claim at a time", [](Subject& s) {
    auto claim = s.await(s.store->claim(chat, "name"));
    EXPECT(claim.get() != nullptr);
    EXPECT(s.await(s.store->claim(chat, "name")).get() == nullptr);
    EXPECT(s.await(s.store->claim(chat, "name\0"s)).get() != nullptr);
    EXPECT(s.await(s.store->claim(bot, "name")).get() != nullptr);
    claim.reset();
    EXPECT(s.await(s.store->claim(chat, "name")).get() != nullptr);
  });
}

}  // namespace confab::testing
