#include <algorithm>

#include "contract/promise.hpp"

namespace confab::testing {
namespace {

using namespace std::string_literals;
using Numbers = std::vector<Seq>;
using Records = std::vector<StoredRecord>;

}  // namespace

void add_records_promises(Contract& contract) {
  contract.of_all_stores("a new conversation has revision 0 and no records", [](Subject& s) {
    EXPECT(s.revision(chat) == 0);
    EXPECT(s.records(chat).empty());
    EXPECT(s.records(chat, {.direction = Direction::backward}).empty());
    EXPECT(s.scopes(bot).empty());
  });

  contract.of_all_stores("records come back byte for byte", [](Subject& s) {
    const Records records{record(1, "a\0b\n😀\u2028"s),
                          {2, R"({"seq":2, "z" : 1.50, "a":"\u00e9", "z":[ ] } )"},
                          {3, R"({"seq":3})"},
                          record(4, "\n{\"commit\":9}\n")};
    s.append({chat, 0, records});
    EXPECT(s.records(chat) == records);
    EXPECT(s.revision(chat) == 4);
  });

  contract.of_all_stores("a read keeps to its range, direction and limit, across gaps", [](Subject& s) {
    s.append({chat, 0, {record(2), record(3), record(7)}});
    s.append({chat, 7, {record(255), record(256), record(70000)}});
    const Numbers all{2, 3, 7, 255, 256, 70000};
    for (const Seq from : Numbers{0, 1, 3, 4, 7, 256, 70000, 70001}) {
      for (const Seq to : Numbers{0, 2, 6, 7, 8, 255, 70000, last_seq}) {
        const std::string range = std::to_string(from) + " to " + std::to_string(to);
        Numbers expected = all;
        std::erase_if(expected, [&](Seq seq) { return seq < from || seq > to; });
        EXPECT_FOR(range, s.numbers(chat, {from, to, Direction::forward, 2}) == expected);
        EXPECT_FOR(range,
                   s.numbers(chat, {from, to, Direction::backward, 2}) == Numbers(expected.rbegin(), expected.rend()));
      }
    }
    EXPECT(s.records(chat, {.limit = 0}).empty());
  });

  contract.of_all_stores("the highest possible number is a number like any other", [](Subject& s) {
    s.append({chat, 0, {record(1), record(last_seq)}});
    EXPECT(s.revision(chat) == last_seq);
    EXPECT(s.numbers(chat) == Numbers{1, last_seq});
    s.run(s.store->erase_records(chat, 2, last_seq));
    EXPECT(s.numbers(chat) == Numbers{1});
  });

  contract.of_all_stores("large records arrive whole, in pages of bounded size", [](Subject& s) {
    const Append append = appending(chat, 0, 4, std::string(1'500'000, 'x'));
    s.append(append);
    EXPECT(s.await(s.store->read(chat, {})).size() < 4);
    EXPECT(s.records(chat) == append.records);
    EXPECT(s.numbers(chat, {.to = 3, .direction = Direction::backward}) == Numbers{3, 2, 1});
  });

  contract.of_all_stores("many reads in one call give what each would", [](Subject& s) {
    s.append({chat, 0, {record(2), record(3), record(7), record(last_seq)}});
    s.append(appending(other_chat, 0, 3, "other"));
    const std::vector<RecordRead> reads{
        {chat, {3, 3}},      {other_chat, {.direction = Direction::backward, .limit = 2}},
        {chat, {4, 4}},      {{"bot", "ana", "absent"}, {}},
        {chat, {7, 2}},      {chat, {2, 2, Direction::forward, 0}},
        {chat, {.from = 3}}, {chat, {3, 3}}};
    std::vector<Records> expected;
    expected.reserve(reads.size());
    for (const RecordRead& read : reads) expected.push_back(s.await(s.store->read(read.conversation, read.range)));
    EXPECT(s.await(s.store->read_each(reads)) == expected);
    EXPECT(s.await(s.store->read_each({})).empty());
  });

  contract.of_all_stores("among many large reads, each page starts where it should", [](Subject& s) {
    const Append append = appending(chat, 0, 8, std::string(400'000, 'x'));
    s.append(append);
    std::vector<RecordRead> reads;
    for (Seq from = 1; from <= 8; ++from) reads.push_back({chat, {.from = from}});
    const std::vector<Records> pages = s.await(s.store->read_each(reads));
    EXPECT(pages.size() == reads.size());
    for (std::size_t at = 0; at < pages.size(); ++at) {
      EXPECT(!pages[at].empty());
      for (std::size_t next = 0; next < pages[at].size(); ++next)
        EXPECT(pages[at][next] == append.records.at(at + next));
    }
  });

  contract.of_all_stores("an append that follows the wrong revision is a conflict and writes nothing", [](Subject& s) {
    s.append(appending(chat, 0, 2));
    for (const Seq follows : Numbers{0, 1, 3}) {
      Append stale = appending(chat, follows, 2, "stale");
      stale.state = {{bot, "key", "1"}};
      EXPECT(code_of([&] { s.append(stale); }) == Errc::store_conflict);
    }
    EXPECT(code_of([&] { s.append(appending(other_chat, 1, 1)); }) == Errc::store_conflict);
    EXPECT(s.records(chat) == Records{record(1), record(2)});
    EXPECT(s.scopes(bot) == std::vector{chat});
  });

  contract.of_all_stores("repeating the last append succeeds and stores it once, though its expected value has passed",
                         [](Subject& s) {
                           s.append(appending(chat, 0, 1));
                           Append append = appending(chat, 1, 600);
                           append.state = {{chat, "key", "1", StateWrite::Expected{}}};
                           s.append(append);
                           s.write({{chat, "key", "2"}});

                           s.append(append);

                           EXPECT(s.records(chat).size() == 601);
                           EXPECT(s.value(chat, "key") == "2");
                         });

  contract.of_all_stores(
      "repeating an append that is no longer the last, or that differs, is a conflict", [](Subject& s) {
        s.append(appending(chat, 0, 2));
        s.append(appending(chat, 2, 2));
        EXPECT(code_of([&] { s.append(appending(chat, 0, 2)); }) == Errc::store_conflict);
        EXPECT(code_of([&] { s.append({chat, 2, {record(3), record(4, "other")}}); }) == Errc::store_conflict);
        EXPECT(code_of([&] { s.append({chat, 2, {record(4)}}); }) == Errc::store_conflict);
      });

  contract.of_all_stores("a malformed append is refused and writes nothing", [](Subject& s) {
    const std::vector<Append> malformed{
        {chat, 0, {}},
        {chat, 0, {record(0)}},
        {chat, 0, {record(2), record(2)}},
        {chat, 0, {record(2), record(1)}},
        {chat, 0, {{1, R"({"seq":12})"}}},
        {chat, 0, {{1, R"({"text":"","seq":1})"}}},
        {chat, 0, {{1, "{\"seq\":1,\n\"a\":2}"}}},
        {chat, 0, {record(1)}, {{chat, "key", "[\n]"}}},
        {chat, 0, {record(1)}, {{chat, "key", ""}}},
        {chat, 0, {record(1)}, {{{"another bot"}, "key", "1"}}},
        {ana, 0, {record(1)}},
        {{"bot", "", "chat"}, 0, {record(1)}},
    };
    for (const Append& append : malformed) EXPECT(code_of([&] { s.append(append); }) == Errc::invalid_input);
    EXPECT(code_of([&] { s.append(appending({"bot", "ana", std::string(513, 'x')}, 0, 1)); }) == Errc::too_large);
    EXPECT(code_of([&] { s.write({{chat, std::string(4097, 'x'), "1"}}); }) == Errc::too_large);
    EXPECT(s.scopes(bot).empty());
  });

  contract.of_all_stores("awkward ids are kept apart, and listed in bytewise order", [](Subject& s) {
    const std::string long_id(511, 'x');
    const std::vector<std::string> ids{"a", "A",       "+a",   "%41",    "a\0"s,        "a\0b"s,      "\0"s, "\1",
                                       ".", "..",      "../x", "/tmp/x", "a/b",         "a.jsonl",    " ",   "a\nb",
                                       "é", "e\u0301", "\"\\", "-rf",    long_id + "a", long_id + "b"};
    std::vector<Scope> scopes;
    for (const std::string& id : ids) {
      scopes.push_back({"bot", "owner", id});
      scopes.push_back({"bot", id, "chat"});
      scopes.push_back({id, "owner", "chat"});
    }
    const auto label = [](const Scope& scope) { return scope.bot + '|' + scope.owner + '|' + scope.conversation; };
    for (const Scope& scope : scopes) s.append(appending(scope, 0, 1, label(scope)));

    for (const Scope& scope : scopes) EXPECT(s.records(scope) == Records{record(1, label(scope))});
    std::erase_if(scopes, [](const Scope& scope) { return scope.bot != "bot"; });
    std::ranges::sort(scopes);
    EXPECT(s.scopes(bot, 7) == scopes);
  });
}

}  // namespace confab::testing
