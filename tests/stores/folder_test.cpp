#include <doctest/doctest.h>
#include <sys/stat.h>

#include <algorithm>
#include <confab/registry.hpp>
#include <confab_stores/stores.hpp>

#include "stores/subjects.hpp"

namespace confab::testing {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

template <class Body>
void in_each_folder(const Body& body) {
  for (const std::string& type : durable_types) {
    SUBCASE(type.c_str()) {
      OnRealDisk subject(type);
      body(subject);
    }
  }
}

void set_format(OnRealDisk& s, int format, const std::string& reader, const std::string& writer) {
  write_file(s.folder / "confab-store.json", R"({"type":")" + s.type + R"(","format":)" + std::to_string(format) +
                                                 R"(,"oldest_reader":")" + reader + R"(","oldest_writer":")" + writer +
                                                 R"(","later":true})");
}

TEST_CASE("rocksdb is the default, and a store without a path is in the default folder") {
  OnRealDisk s("rocksdb");
  Registry registry;
  add_builtin_stores(registry);
  const auto chosen = std::ranges::find_if(registry.stores(), &StoreType::is_default);
  const StoreSetup setup{s.environment(), {}, s.folder / ""};

  CHECK(chosen->name == "rocksdb");
  CHECK(chosen->locate(setup).starts_with(s.folder.string()));
  CHECK_FALSE(fs::exists(s.folder));
  s.store = s.await(chosen->open(setup));
  CHECK(fs::exists(s.folder / "rocksdb"));
}

TEST_CASE("creating a store gives one notice with its path") {
  in_each_folder([](OnRealDisk& s) {
    s.start();
    s.reopen();
    REQUIRE(s.logged.size() == 1);
    CHECK(s.logged[0].first == LogLevel::notice);
    CHECK(s.logged[0].second.c_str() == Contains(s.folder.c_str()));
  });
}

TEST_CASE("a reader sees a missing store as empty and creates nothing") {
  in_each_folder([](OnRealDisk& s) {
    s.store = s.open(Access::read);
    CHECK(s.scopes(bot).empty());
    CHECK(code_of([&] { s.append(appending(chat, 0, 1)); }));
    CHECK(fs::is_empty(s.scratch));
  });
}

TEST_CASE("files and folders are private to their user, whatever the umask") {
  in_each_folder([](OnRealDisk& s) {
    const mode_t old_mask = ::umask(0);
    s.folder = s.scratch / "new" / "parents" / "store";
    s.start();
    take_turn(s, chat, 0);
    s.run(s.store->scrub());
    ::umask(old_mask);
    for (const auto& entry : fs::recursive_directory_iterator(s.scratch)) {
      CHECK_MESSAGE((entry.status().permissions() & ~fs::perms::owner_all) == fs::perms::none, entry.path().string());
    }
  });
}

TEST_CASE("a path that is a file is refused and left alone") {
  in_each_folder([](OnRealDisk& s) {
    write_file(s.folder, "mine");
    for (const Access access : {Access::read, Access::write}) CHECK(s.refusal(access).what() == Contains("is a file"));
    CHECK(read_file(s.folder) == "mine");
  });
}

TEST_CASE("a store of the other type is refused, naming its type") {
  in_each_folder([](OnRealDisk& s) {
    s.start();
    s.store.reset();
    const auto before = s.raw_bytes();
    const std::string made = std::exchange(s.type, s.type == "json" ? "rocksdb" : "json");
    for (const Access access : {Access::read, Access::write}) {
      CHECK(s.refusal(access).code() == Errc::store_unreadable);
      CHECK(s.refusal(access).what() == Contains(("holds a " + made + " store").c_str()));
    }
    CHECK((s.raw_bytes() == before));
  });
}

TEST_CASE("a newer store is refused, naming the release that it needs") {
  in_each_folder([](OnRealDisk& s) {
    s.start();
    s.append(appending(chat, 0, 1));
    s.store.reset();

    set_format(s, 1, "0.1.0", "10.2.0");
    CHECK(s.refusal(Access::write).what() == Contains("10.2.0"));
    s.store = s.open(Access::read);
    CHECK(s.revision(chat) == 1);
    set_format(s, 1, "9.0.0", "10.2.0");
    CHECK(s.refusal(Access::read).what() == Contains("9.0.0"));
    set_format(s, 2, "0.1.0", "0.1.0");
    CHECK(s.refusal(Access::read).what() == Contains("format 2"));
    write_file(s.folder / "confab-store.json", "{}");
    CHECK(s.refusal(Access::write).what() == Contains("confab-store.json is damaged"));
  });
}

TEST_CASE("foreign files in the folder are never touched") {
  in_each_folder([](OnRealDisk& s) {
    const std::vector<std::string> names{"notes.jsonl", "000003.log", "000009.sst", "LOG", "CURRENT", "bot/a.jsonl"};
    for (const std::string& name : names) write_file(s.folder / name, "mine");
    s.start();
    take_turn(s, chat, 0);
    s.run(s.store->erase(bot));
    s.run(s.store->scrub());
    s.reopen();
    for (const std::string& name : names) CHECK(read_file(s.folder / name) == "mine");
  });
}

TEST_CASE("a foreign folder under one of the store's own names is refused") {
  in_each_folder([](OnRealDisk& s) {
    write_file(s.folder / "rocksdb" / "000009.sst", "mine");
    write_file(s.folder / "state" / "1.run", "mine");
    const auto before = s.raw_bytes();
    CHECK(s.refusal(Access::write).what() == Contains("is not a confab store"));
    CHECK((s.raw_bytes() == before));
  });
}

TEST_CASE("a store that has lost its root file is refused, not started afresh") {
  in_each_folder([](OnRealDisk& s) {
    s.start();
    take_turn(s, chat, 0);
    s.run(s.store->scrub());
    s.store.reset();
    fs::remove(s.folder / (s.type == "json" ? "state/journal" : "rocksdb/CURRENT"));
    const auto before = s.raw_bytes();
    for (const Access access : {Access::read, Access::write}) CHECK(s.refusal(access).code() == Errc::store_unreadable);
    CHECK((s.raw_bytes() == before));
  });
}

TEST_CASE("a reader keeps its view while the writer rewrites the files") {
  in_each_folder([](OnRealDisk& s) {
    const std::string text(20'000, 'x');
    s.start();
    Seq revision = 0;
    const auto write_and_settle = [&](int times) {
      for (int count = 0; count < times; ++count) {
        s.write({{ana, std::to_string(revision), json_string(text)}});
        revision = take_turn(s, chat, revision, text);
        s.reopen();
      }
    };
    write_and_settle(3);
    auto reader = s.open(Access::read);
    write_and_settle(9);

    std::swap(s.store, reader);
    CHECK(s.numbers(chat, {.direction = Direction::backward}).size() == 12);
    CHECK(s.entries(ana).size() == 3);
  });
}

}  // namespace
}  // namespace confab::testing
