#include <algorithm>

#include "stores/contract/suite.hpp"

namespace confab::testing {
namespace {

using namespace std::string_literals;
using Numbers = std::vector<Seq>;
using Records = std::vector<StoredRecord>;

TEST_CASE("a new conversation has revision 0 and no records") {
  on_every_store([](Subject& s) {
    CHECK(s.revision(chat) == 0);
    CHECK(s.records(chat).empty());
    CHECK(s.records(chat, {.direction = Direction::backward}).empty());
    CHECK(s.scopes(bot).empty());
  });
}

TEST_CASE("records come back byte for byte") {
  on_every_store([](Subject& s) {
    const Records records{record(1, "a\0b\n😀\u2028"s),
                          {2, R"({"seq":2, "z" : 1.50, "a":"\u00e9", "z":[ ] } )"},
                          {3, R"({"seq":3})"},
                          record(4, "\n{\"commit\":9}\n")};
    s.append({chat, 0, records});
    CHECK(s.records(chat) == records);
    CHECK(s.revision(chat) == 4);
  });
}

TEST_CASE("a read keeps to its range, direction and limit, across gaps") {
  on_every_store([](Subject& s) {
    s.append({chat, 0, {record(2), record(3), record(7)}});
    s.append({chat, 7, {record(255), record(256), record(70000)}});
    const Numbers all{2, 3, 7, 255, 256, 70000};
    for (const Seq from : Numbers{0, 1, 3, 4, 7, 256, 70000, 70001}) {
      for (const Seq to : Numbers{0, 2, 6, 7, 8, 255, 70000, last_seq}) {
        CAPTURE(from);
        CAPTURE(to);
        Numbers expected = all;
        std::erase_if(expected, [&](Seq seq) { return seq < from || seq > to; });
        CHECK(s.numbers(chat, {from, to, Direction::forward, 2}) == expected);
        CHECK(s.numbers(chat, {from, to, Direction::backward, 2}) == Numbers(expected.rbegin(), expected.rend()));
      }
    }
    CHECK(s.records(chat, {.limit = 0}).empty());
  });
}

TEST_CASE("the highest possible number is a number like any other") {
  on_every_store([](Subject& s) {
    s.append({chat, 0, {record(1), record(last_seq)}});
    CHECK(s.revision(chat) == last_seq);
    CHECK(s.numbers(chat) == Numbers{1, last_seq});
    s.run(s.store->erase_records(chat, 2, last_seq));
    CHECK(s.numbers(chat) == Numbers{1});
  });
}

TEST_CASE("large records arrive whole, in pages of bounded size") {
  on_every_store([](Subject& s) {
    const Append append = appending(chat, 0, 4, std::string(1'500'000, 'x'));
    s.append(append);
    CHECK(s.await(s.store->read(chat, {})).size() < 4);
    CHECK((s.records(chat) == append.records));
    CHECK(s.numbers(chat, {.to = 3, .direction = Direction::backward}) == Numbers{3, 2, 1});
  });
}

TEST_CASE("an append that follows the wrong revision is a conflict and writes nothing") {
  on_every_store([](Subject& s) {
    s.append(appending(chat, 0, 2));
    for (const Seq follows : Numbers{0, 1, 3}) {
      Append stale = appending(chat, follows, 2, "stale");
      stale.state = {{bot, "key", "1"}};
      CHECK(code_of([&] { s.append(stale); }) == Errc::store_conflict);
    }
    CHECK(code_of([&] { s.append(appending(other_chat, 1, 1)); }) == Errc::store_conflict);
    CHECK(s.records(chat) == Records{record(1), record(2)});
    CHECK(s.scopes(bot) == std::vector{chat});
  });
}

TEST_CASE("repeating the last append succeeds and stores it once, though its expected value has passed") {
  on_every_store([](Subject& s) {
    s.append(appending(chat, 0, 1));
    Append append = appending(chat, 1, 600);
    append.state = {{chat, "key", "1", StateWrite::Expected{}}};
    s.append(append);
    s.write({{chat, "key", "2"}});

    s.append(append);

    CHECK(s.records(chat).size() == 601);
    CHECK(s.value(chat, "key") == "2");
  });
}

TEST_CASE("repeating an append that is no longer the last, or that differs, is a conflict") {
  on_every_store([](Subject& s) {
    s.append(appending(chat, 0, 2));
    s.append(appending(chat, 2, 2));
    CHECK(code_of([&] { s.append(appending(chat, 0, 2)); }) == Errc::store_conflict);
    CHECK(code_of([&] { s.append({chat, 2, {record(3), record(4, "other")}}); }) == Errc::store_conflict);
    CHECK(code_of([&] { s.append({chat, 2, {record(4)}}); }) == Errc::store_conflict);
  });
}

TEST_CASE("a malformed append is refused and writes nothing") {
  on_every_store([](Subject& s) {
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
    for (const Append& append : malformed) CHECK(code_of([&] { s.append(append); }) == Errc::invalid_input);
    CHECK(code_of([&] { s.append(appending({"bot", "ana", std::string(513, 'x')}, 0, 1)); }) == Errc::too_large);
    CHECK(code_of([&] { s.write({{chat, std::string(4097, 'x'), "1"}}); }) == Errc::too_large);
    CHECK(s.scopes(bot).empty());
  });
}

TEST_CASE("awkward ids are kept apart, and listed in bytewise order") {
  on_every_store([](Subject& s) {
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

    for (const Scope& scope : scopes) CHECK(s.records(scope) == Records{record(1, label(scope))});
    std::erase_if(scopes, [](const Scope& scope) { return scope.bot != "bot"; });
    std::ranges::sort(scopes);
    CHECK(s.scopes(bot, 7) == scopes);
  });
}

}  // namespace
}  // namespace confab::testing
