#pragma once

#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <confab/store.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace confab::testing {

/// A store under test, at first empty and open for writing, with calls that block.
class Subject {
 public:
  virtual ~Subject() = default;

  virtual Environment& environment() = 0;
  /// Runs the event loop until `task` ends.
  virtual void run(Task<> task) = 0;
  /// Opens the same store once more.
  virtual std::unique_ptr<Store> open(Access access) = 0;
  /// The bytes of all that the store keeps, uncompressed; none if they cannot be had.
  virtual std::optional<std::string> raw_bytes() { return std::nullopt; }

  template <class T>
  T await(Task<T> task) {
    std::optional<T> result;
    run(keep(std::move(task), result));
    return std::move(*result);
  }

  void append(const Append& append) { run(store->append(append)); }
  Seq revision(const Scope& conversation) { return await(store->revision(conversation)); }
  bool write(const std::vector<StateWrite>& writes) { return await(store->write_state(writes)); }
  std::optional<std::string> value(const Scope& scope, const std::string& key) {
    return await(store->read_state(scope, key));
  }

  /// These read page after page to the end.
  std::vector<StoredRecord> records(const Scope& conversation, RecordRange range = {});
  std::vector<Seq> numbers(const Scope& conversation, RecordRange range = {});
  std::vector<StateEntry> entries(const Scope& scope, KeyRange range = {});
  std::vector<Scope> scopes(const Scope& within, std::size_t page = 256);

  /// Closes the store and opens it for writing.
  void reopen();

  std::unique_ptr<Store> store;

 private:
  template <class T>
  static Task<> keep(Task<T> task, std::optional<T>& result) {
    result.emplace(co_await std::move(task));
  }
};

/// What `call` throws, if anything.
std::optional<Error> failure_of(const std::function<void()>& call);
std::optional<Errc> code_of(const std::function<void()>& call);

inline const Scope bot{"bot"};
inline const Scope ana{"bot", "ana"};
inline const Scope chat{"bot", "ana", "chat"};
inline const Scope other_chat{"bot", "ana", "other"};

StoredRecord record(Seq seq, const std::string& text = "hello");
/// The `count` records after `follows`.
Append appending(const Scope& conversation, Seq follows, Seq count, const std::string& text = "hello");
std::string json_string(const std::string& text);

}  // namespace confab::testing
