#include <doctest/doctest.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "stores/subjects.hpp"

namespace confab::testing {
namespace {

using doctest::Contains;

/// A running `busy_writer`.
class Writer {
 public:
  explicit Writer(const OnRealDisk& subject) {
    std::array<int, 2> ends{};
    REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
    output_ = ends[0];
    std::string program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("busy_writer");
    std::string type = subject.type;
    std::string folder = subject.folder;
    const std::array<char*, 4> arguments{program.data(), type.data(), folder.data(), nullptr};
    posix_spawn_file_actions_t actions;
    ::posix_spawn_file_actions_init(&actions);
    ::posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    const int failure = ::posix_spawn(&pid_, program.c_str(), &actions, nullptr, arguments.data(), environ);
    ::posix_spawn_file_actions_destroy(&actions);
    ::close(ends[1]);
    REQUIRE(failure == 0);
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;
  ~Writer() {
    kill();
    ::close(output_);
  }

  [[nodiscard]] pid_t pid() const { return pid_; }

  /// Waits for `count` more acknowledgements, and returns the last.
  Seq await_appends(int count) {
    while (count-- > 0) REQUIRE(read_acknowledgement());
    return acknowledged_;
  }

  /// Returns the last acknowledgement.
  Seq kill() {
    if (pid_ != 0) {
      ::kill(pid_, SIGKILL);
      ::waitpid(std::exchange(pid_, 0), nullptr, 0);
    }
    while (read_acknowledgement()) {
    }
    return acknowledged_;
  }

 private:
  bool read_acknowledgement() {
    std::string line;
    for (char byte = 0; ::read(output_, &byte, 1) == 1; line += byte) {
      if (byte != '\n') continue;
      acknowledged_ = std::stoull(line);
      return true;
    }
    return false;
  }

  pid_t pid_ = 0;
  int output_ = -1;
  Seq acknowledged_ = 0;
};

/// While it lives, writing past `bytes` into any file fails.
class FileSizeLimit {
 public:
  explicit FileSizeLimit(rlim_t bytes) : old_handler_(std::signal(SIGXFSZ, SIG_IGN)) {
    ::getrlimit(RLIMIT_FSIZE, &old_);
    const rlimit lower{bytes, old_.rlim_max};
    ::setrlimit(RLIMIT_FSIZE, &lower);
  }
  FileSizeLimit(const FileSizeLimit&) = delete;
  FileSizeLimit& operator=(const FileSizeLimit&) = delete;
  ~FileSizeLimit() {
    ::setrlimit(RLIMIT_FSIZE, &old_);
    std::signal(SIGXFSZ, old_handler_);
  }

 private:
  void (*old_handler_)(int);
  rlimit old_{};
};

void check_whole_appends(OnRealDisk& s, Seq acknowledged) {
  const Seq revision = s.revision(chat);
  CHECK(revision >= acknowledged);
  CHECK(revision % 2 == 0);
  CHECK(s.value(bot, "last") == std::to_string(revision));
  CHECK(s.numbers(chat, {.from = acknowledged - 1}).size() == revision - acknowledged + 2);
}

TEST_CASE("a second writer is refused, naming the holder's pid and command") {
  for (const std::string& type : durable_types) {
    OnRealDisk s(type);
    Writer writer(s);
    writer.await_appends(1);
    const Error refusal = s.refusal(Access::write);
    CHECK(refusal.code() == Errc::store_locked);
    CHECK(refusal.what() == Contains(("process " + std::to_string(writer.pid()) + " (busy_writer)").c_str()));
  }
}

TEST_CASE("a second writer in the same process is refused, and the lock holds on") {
  OnRealDisk s("json");
  s.start();
  CHECK(s.refusal(Access::write).code() == Errc::store_locked);

  const int lock_file = ::open((s.folder / "confab-store.lock").c_str(), O_RDONLY | O_CLOEXEC);
  struct flock probe{.l_type = F_WRLCK};
  CHECK(::fcntl(lock_file, F_OFD_GETLK, &probe) == 0);
  CHECK(probe.l_pid == ::getpid());
  ::close(lock_file);
}

TEST_CASE("a child process does not inherit the lock") {
  OnRealDisk s("json");
  s.start();
  std::array<int, 2> ends{};
  REQUIRE(::pipe2(ends.data(), O_CLOEXEC) == 0);
  const pid_t child = ::fork();
  if (child == 0) {
    ::close(ends[1]);
    char byte = 0;
    ::_exit(static_cast<int>(::read(ends[0], &byte, 1)));
  }
  CHECK_NOTHROW(s.reopen());
  for (const int end : ends) ::close(end);
  CHECK(::waitpid(child, nullptr, 0) == child);
}

TEST_CASE("after kill -9 the store opens with no clean-up and has every acknowledged append, whole") {
  for (const std::string& type : durable_types) {
    CAPTURE(type);
    OnRealDisk s(type);
    for (const int appends : {1, 2, 7, 36, 3}) {
      Writer writer(s);
      writer.await_appends(appends);
      const Seq acknowledged = writer.kill();
      s.start();
      check_whole_appends(s, acknowledged);
      CHECK(s.numbers(chat).size() == s.revision(chat));
      s.store.reset();
    }
  }
}

TEST_CASE("readers see whole appends while another process writes, flushes and compacts") {
  for (const std::string& type : durable_types) {
    CAPTURE(type);
    OnRealDisk s(type);
    Writer writer(s);
    // Enough to fill RocksDB's first level.
    for (Seq acknowledged = 0; acknowledged < 700;) {
      acknowledged = writer.await_appends(20);
      s.store = s.open(Access::read);
      const Seq revision = s.revision(chat);
      CHECK(revision >= acknowledged);
      check_whole_appends(s, revision);
      CHECK(s.numbers(chat, {.to = 2}).size() == 2);
      s.store.reset();
    }
  }
}

TEST_CASE("a full disk fails the write, and the same store goes on once there is room") {
  for (const std::string& type : durable_types) {
    for (const rlim_t room : {0, 5000}) {
      CAPTURE(type);
      OnRealDisk s(type);
      s.start();
      const Seq revision = take_turn(s, chat, 0);
      const Append large = appending(chat, revision, 2, std::string(9000, 'x'));
      std::array<std::optional<Error>, 2> failures;
      std::size_t readable = 0;
      {
        const FileSizeLimit limit(room);
        for (auto& failure : failures) failure = failure_of([&] { s.append(large); });
        readable = s.await(s.store->read(chat, {})).size();
      }
      for (const auto& failure : failures) {
        REQUIRE(failure);
        CHECK(failure->code() == Errc::store_failed);
        CHECK(failure->what() == Contains("File too large"));
      }
      CHECK(readable == revision);

      s.append(large);
      take_turn(s, chat, revision + 2);
      s.reopen();
      CHECK(s.numbers(chat).size() == 10);
    }
  }
}

}  // namespace
}  // namespace confab::testing
