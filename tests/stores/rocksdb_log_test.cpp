#include <doctest/doctest.h>

#include <algorithm>
#include <confab/error.hpp>
#include <string>

#include "contract/model.hpp"
#include "stores/subjects.hpp"

namespace confab::testing {
namespace {

/// A store that was left without closing, so that its history is in write-ahead logs alone.
struct LoggedStore : OnFakeDisk {
  LoggedStore() : OnFakeDisk("rocksdb") {}

  /// Writes a log of its own with these turns, and returns it.
  std::unique_ptr<File> write_log(int turns, const std::string& text = "hello") {
    start();
    for (; turns > 0; --turns) revision = take_turn(*this, chat, revision, text);
    store.reset();
    std::vector<std::string> names = disk.list(folder);
    std::erase_if(names, [](const std::string& name) { return !name.ends_with(".log"); });
    last_log = folder / names.back();
    return disk.open(last_log, Files::Mode::update);
  }

  Seq found_revision(Access access) {
    const auto opened = open(access);
    return await(opened->revision(chat));
  }

  void check_refuses(const Path& log) {
    for (const Access access : {Access::read, Access::write}) {
      const auto failure = failure_of([&] { open(access); });
      REQUIRE(failure);
      CHECK(failure->code() == Errc::store_unreadable);
      CHECK(failure->what() == doctest::Contains((log.string() + " is damaged at byte").c_str()));
    }
  }

  const Path folder = "/data/store/rocksdb";
  Path last_log;
  Seq revision = 0;
};

void flip_byte(File& file, std::uint64_t offset) {
  char byte = 0;
  file.read(offset, {&byte, 1});
  file.write(offset, std::string(1, static_cast<char>(~byte)));
}

TEST_CASE("any damaged byte that a commit follows in a write-ahead log is refused, and nothing is dropped") {
  LoggedStore s;
  const auto log = s.write_log(3);
  for (std::uint64_t offset = 0; offset < log->size() / 3; ++offset) {
    INFO("byte ", offset);
    flip_byte(*log, offset);
    s.check_refuses(s.last_log);
    flip_byte(*log, offset);
  }
  CHECK(s.found_revision(Access::write) == s.revision);
}

TEST_CASE("a zeroed block in a write-ahead log is refused") {
  LoggedStore s;
  const auto log = s.write_log(4, std::string(10'000, 'x'));
  log->write(0, std::string(32 * 1024, '\0'));

  s.check_refuses(s.last_log);
}

TEST_CASE("damage to the last commit of an older write-ahead log is refused, and the way out works") {
  LoggedStore s;
  const auto older = s.write_log(2);
  const Path older_path = s.last_log;
  s.write_log(1);
  flip_byte(*older, older->size() - 1);

  s.check_refuses(older_path);

  const std::string advice = failure_of([&] { s.open(Access::write); })->what();
  older->truncate(std::stoul(advice.substr(advice.find("byte ") + 5)));
  s.disk.remove(s.last_log);
  CHECK(s.found_revision(Access::write) == 6);
}

TEST_CASE("a failed commit that reads did not show does not turn up after the next write") {
  // The write, the log's sync, and the folder's, which follows a log's first commit.
  for (std::uint64_t changes = 0; changes < 3; ++changes) {
    LoggedStore s;
    s.start();
    s.disk.fail_after(changes);
    REQUIRE(failure_of([&] { s.append(appending(chat, 0, 2)); }));
    s.disk.heal();
    REQUIRE(s.await(s.store->revision(chat)) == 0);

    CHECK(take_turn(s, chat, 0) == 4);
  }
}

TEST_CASE("a torn last commit is dropped, also once later logs follow it") {
  for (const std::string& text : {std::string("hello"), std::string(40'000, 'x')}) {
    LoggedStore s;
    const auto log = s.write_log(2, text);
    log->write(log->size() - 60, std::string(30, '\0'));
    s.revision -= 2;

    CHECK(s.found_revision(Access::read) == s.revision);
    s.write_log(1);
    CHECK(s.found_revision(Access::read) == s.revision);
    CHECK(s.found_revision(Access::write) == s.revision);
  }
}

}  // namespace
}  // namespace confab::testing
