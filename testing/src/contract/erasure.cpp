#include "contract/promise.hpp"

namespace confab::testing {
namespace {

using Numbers = std::vector<Seq>;
using Scopes = std::vector<Scope>;

void scrub_leaves_nothing(Subject& s, bool settled) {
  const Scope leaver{"bot", "zzowner", "zzconversation"};
  const std::vector<std::string> words{"zzowner", "zzconversation", "zzrecord",      "zzkey",
                                       "zzvalue", "zzrange",        "zzoverwritten", "zzremoved"};
  s.append({leaver, 0, {record(1, "zzrecord")}, {{leaver, "zzkey", json_string("zzvalue")}}});
  s.append({chat, 0, {record(1, "zzrange"), record(2, "stays")}});
  s.write({{ana, "a", json_string("zzoverwritten")}, {bot, "zzremoved", "1"}});
  if (settled) s.run(s.store->scrub());
  const auto before = s.raw_bytes();
  if (!before) return;
  for (const std::string& word : words) EXPECT_FOR(word, before->find(word) != std::string::npos);

  s.run(s.store->erase({"bot", "zzowner"}));
  s.run(s.store->erase_records(chat, 1, 1));
  s.write({{ana, "a", "1"}, {bot, "zzremoved"}});
  const auto reader = s.open(Access::read);
  s.run(s.store->scrub());

  const std::string after = *s.raw_bytes();
  for (const std::string& word : words) EXPECT_FOR(word, after.find(word) == std::string::npos);
  EXPECT(s.records(chat) == std::vector{record(2, "stays")});
}

}  // namespace

void add_erasure_promises(Contract& contract) {
  contract.of_all_stores("erasing records leaves the others, the state and the revision", [](Subject& s) {
    for (Seq follows = 0; follows < 9; follows += 3) s.append(appending(chat, follows, 3));
    s.append(appending(other_chat, 0, 3));
    s.write({{chat, "key", "1"}});

    s.run(s.store->erase_records(chat, 3, 4));
    s.run(s.store->erase_records(chat, 8, 100));
    s.run(s.store->erase_records(chat, 6, 5));

    EXPECT(s.numbers(chat) == Numbers{1, 2, 5, 6, 7});
    EXPECT(s.revision(chat) == 9);
    EXPECT(s.value(chat, "key") == "1");
    EXPECT(s.numbers(other_chat) == Numbers{1, 2, 3});
    s.append(appending(chat, 9, 1));
    EXPECT(s.numbers(chat, {.from = 7}) == Numbers{7, 10});
  });

  contract.of_all_stores("a conversation whose records are all erased keeps its revision and is listed",
                         [](Subject& s) {
                           s.append(appending(chat, 0, 3));
                           s.run(s.store->erase_records(chat, 0, last_seq));
                           EXPECT(s.records(chat).empty());
                           EXPECT(s.revision(chat) == 3);
                           EXPECT(s.scopes(bot) == Scopes{chat});
                         });

  contract.of_all_stores("erasing what is not there does nothing", [](Subject& s) {
    s.run(s.store->erase_records(chat, 1, 5));
    for (const Scope& scope : {chat, ana, bot}) s.run(s.store->erase(scope));
    s.run(s.store->scrub());
    EXPECT(s.scopes(bot).empty());
  });

  contract.of_all_stores("erasing a scope removes all below it and nothing beside it", [](Subject& s) {
    const Scope chatter{"bot", "ana", "chatter"};
    const Scope anatole{"bot", "anatole", "chat"};
    const Scope elsewhere{"bot2", "ana", "chat"};
    for (const Scope& scope : {chat, chatter, anatole, elsewhere}) {
      s.append({scope, 0, {record(1)}, {{scope, "key", "1"}}});
    }
    s.write({{bot, "key", "1"}, {ana, "key", "1"}});

    s.run(s.store->erase(chat));
    EXPECT(s.scopes(bot) == Scopes{bot, ana, chatter, anatole});
    s.run(s.store->erase(ana));
    EXPECT(s.scopes(bot) == Scopes{bot, anatole});
    EXPECT(s.numbers(anatole) == Numbers{1});
    s.run(s.store->erase(bot));
    EXPECT(s.scopes(bot).empty());
    EXPECT(s.numbers(elsewhere) == Numbers{1});
  });

  contract.of_all_stores("a scope with a part missing erases nothing", [](Subject& s) {
    s.append(appending(chat, 0, 1));
    EXPECT(code_of([&] { s.run(s.store->erase({})); }) == Errc::invalid_input);
    EXPECT(code_of([&] { s.run(s.store->erase({"bot", "", "ana"})); }) == Errc::invalid_input);
    EXPECT(s.numbers(chat) == Numbers{1});
  });

  contract.of_all_stores("an erased conversation starts afresh, however much state it had", [](Subject& s) {
    s.write({{other_chat, "key", "1"}});
    for (const int keys : {1, 5000}) {
      Append append = appending(chat, 0, 5, "old");
      for (int key = 0; key < keys; ++key) append.state.push_back({chat, std::to_string(key), "1"});
      s.append(append);
      s.run(s.store->erase(chat));

      s.append(appending(chat, 0, 1, "new"));

      EXPECT(s.records(chat) == std::vector{record(1, "new")});
      EXPECT(s.entries(chat).empty());
      s.run(s.store->erase(chat));
    }
    EXPECT(s.value(other_chat, "key") == "1");
  });

  contract.of_durable_stores("after a scrub, nothing erased or overwritten is in any file",
                             [](Subject& s) { scrub_leaves_nothing(s, false); });

  contract.of_durable_stores("a scrub also removes what had settled in an earlier one",
                             [](Subject& s) { scrub_leaves_nothing(s, true); });
}

}  // namespace confab::testing
