#pragma once

#include <confab/store.hpp>
#include <confab/text.hpp>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace confab {
namespace detail {
/// Stands in for `Store::write_state`.
using StateWriter = std::function<Task<bool>(StateWrite)>;
}  // namespace detail

enum class StateScope : std::uint8_t { conversation, user, bot };

/// Durable JSON values that are private to one plugin or provider within one scope, and are exported and erased with
/// that scope. An absent key reads as null, and writing null removes it. Keys have at most 1 KiB.
///
/// A write that comes after its turn or command has been erased would bring it back, so it throws `cancelled`.
class State {
 public:
  State(Store& store, Scope scope, std::string prefix, detail::StateWriter writer = {})
      : store_(&store), scope_(std::move(scope)), prefix_(std::move(prefix)), writer_(std::move(writer)) {}

  [[nodiscard]] Task<Json> get(std::string_view key) const;
  [[nodiscard]] Task<> set(std::string_view key, const Json& value) const;
  /// Changes a value atomically and returns the result. `change` runs again if someone else wrote meanwhile.
  [[nodiscard]] Task<Json> update(std::string_view key, std::function<void(Json&)> change) const;
  /// One page, in order of keys. An empty page is the end.
  [[nodiscard]] Task<std::vector<std::pair<std::string, Json>>> list(KeyRange range = {}) const;

  /// What `set` would write, for making it part of an append.
  [[nodiscard]] StateWrite as_write(std::string_view key, const Json& value) const;

 private:
  [[nodiscard]] std::string full_key(std::string_view key) const;
  [[nodiscard]] Task<bool> write(StateWrite change) const;

  Store* store_;
  Scope scope_;
  std::string prefix_;
  detail::StateWriter writer_;
};

}  // namespace confab
