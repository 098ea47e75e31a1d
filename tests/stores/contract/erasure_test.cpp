#include "stores/contract/suite.hpp"

namespace confab::testing {
namespace {

using Numbers = std::vector<Seq>;
using Scopes = std::vector<Scope>;

TEST_CASE("erasing records leaves the others, the state and the revision") {
  on_every_store([](Subject& s) {
    for (Seq follows = 0; follows < 9; follows += 3) s.append(appending(chat, follows, 3));
    s.append(appending(other_chat, 0, 3));
    s.write({{chat, "key", "1"}});

    s.run(s.store->erase_records(chat, 3, 4));
    s.run(s.store->erase_records(chat, 8, 100));
    s.run(s.store->erase_records(chat, 6, 5));

    CHECK(s.numbers(chat) == Numbers{1, 2, 5, 6, 7});
    CHECK(s.revision(chat) == 9);
    CHECK(s.value(chat, "key") == "1");
    CHECK(s.numbers(other_chat) == Numbers{1, 2, 3});
    s.append(appending(chat, 9, 1));
    CHECK(s.numbers(chat, {.from = 7}) == Numbers{7, 10});
  });
}

TEST_CASE("a conversation whose records are all erased keeps its revision and is listed") {
  on_every_store([](Subject& s) {
    s.append(appending(chat, 0, 3));
    s.run(s.store->erase_records(chat, 0, last_seq));
    CHECK(s.records(chat).empty());
    CHECK(s.revision(chat) == 3);
    CHECK(s.scopes(bot) == Scopes{chat});
  });
}

TEST_CASE("erasing what is not there does nothing") {
  on_every_store([](Subject& s) {
    s.run(s.store->erase_records(chat, 1, 5));
    for (const Scope& scope : {chat, ana, bot}) s.run(s.store->erase(scope));
    s.run(s.store->scrub());
    CHECK(s.scopes(bot).empty());
  });
}

TEST_CASE("erasing a scope removes all below it and nothing beside it") {
  on_every_store([](Subject& s) {
    const Scope chatter{"bot", "ana", "chatter"};
    const Scope anatole{"bot", "anatole", "chat"};
    const Scope elsewhere{"bot2", "ana", "chat"};
    for (const Scope& scope : {chat, chatter, anatole, elsewhere}) {
      s.append({scope, 0, {record(1)}, {{scope, "key", "1"}}});
    }
    s.write({{bot, "key", "1"}, {ana, "key", "1"}});

    s.run(s.store->erase(chat));
    CHECK(s.scopes(bot) == Scopes{bot, ana, chatter, anatole});
    s.run(s.store->erase(ana));
    CHECK(s.scopes(bot) == Scopes{bot, anatole});
    CHECK(s.numbers(anatole) == Numbers{1});
    s.run(s.store->erase(bot));
    CHECK(s.scopes(bot).empty());
    CHECK(s.numbers(elsewhere) == Numbers{1});
  });
}

TEST_CASE("a scope with a part missing erases nothing") {
  on_every_store([](Subject& s) {
    s.append(appending(chat, 0, 1));
    CHECK(code_of([&] { s.run(s.store->erase({})); }) == Errc::invalid_input);
    CHECK(code_of([&] { s.run(s.store->erase({"bot", "", "ana"})); }) == Errc::invalid_input);
    CHECK(s.numbers(chat) == Numbers{1});
  });
}

TEST_CASE("an erased conversation starts afresh, however much state it had") {
  on_every_store([](Subject& s) {
    s.write({{other_chat, "key", "1"}});
    for (const int keys : {1, 5000}) {
      Append append = appending(chat, 0, 5, "old");
      for (int key = 0; key < keys; ++key) append.state.push_back({chat, std::to_string(key), "1"});
      s.append(append);
      s.run(s.store->erase(chat));

      s.append(appending(chat, 0, 1, "new"));

      CHECK(s.records(chat) == std::vector{record(1, "new")});
      CHECK(s.entries(chat).empty());
      s.run(s.store->erase(chat));
    }
    CHECK(s.value(other_chat, "key") == "1");
  });
}

TEST_CASE("after a scrub, nothing erased or overwritten is in any file") {
  on_every_durable_store([](Subject& s) {
    const Scope leaver{"bot", "zzowner", "zzconversation"};
    const std::vector<std::string> words{"zzowner", "zzconversation", "zzrecord",      "zzkey",
                                         "zzvalue", "zzrange",        "zzoverwritten", "zzremoved"};
    s.append({leaver, 0, {record(1, "zzrecord")}, {{leaver, "zzkey", json_string("zzvalue")}}});
    s.append({chat, 0, {record(1, "zzrange"), record(2, "stays")}});
    s.write({{ana, "a", json_string("zzoverwritten")}, {bot, "zzremoved", "1"}});
    SUBCASE("while it is recent") {}
    SUBCASE("once it has settled") { s.run(s.store->scrub()); }
    const auto before = s.raw_bytes();
    if (!before) return;
    for (const std::string& word : words) REQUIRE_MESSAGE(before->find(word) != std::string::npos, word);

    s.run(s.store->erase({"bot", "zzowner"}));
    s.run(s.store->erase_records(chat, 1, 1));
    s.write({{ana, "a", "1"}, {bot, "zzremoved"}});
    const auto reader = s.open(Access::read);
    s.run(s.store->scrub());

    const std::string after = *s.raw_bytes();
    for (const std::string& word : words) CHECK_MESSAGE(after.find(word) == std::string::npos, word);
    CHECK(s.records(chat) == std::vector{record(2, "stays")});
  });
}

}  // namespace
}  // namespace confab::testing
