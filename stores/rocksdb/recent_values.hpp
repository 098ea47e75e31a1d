#pragma once

#include <optional>
#include <string>
#include <unordered_map>

namespace confab::stores {

/// The small values that were written last, such as revisions, which the next commit will want to check.
class RecentValues {
 public:
  /// None for a key that was removed.
  using Value = std::optional<std::string>;

  /// Null if it is not known.
  [[nodiscard]] const Value* find(const std::string& key) const {
    const auto found = values_.find(key);
    return found == values_.end() ? nullptr : &found->second;
  }

  void set(const std::string& key, const Value& value) {
    if (key.size() + (value ? value->size() : 0) > max_entry_bytes) {
      values_.erase(key);
      return;
    }
    if (values_.size() >= max_entries) clear();
    values_.insert_or_assign(key, value);
  }

  void clear() { values_.clear(); }

 private:
  static constexpr std::size_t max_entries = 2048;
  static constexpr std::size_t max_entry_bytes = 192;

  std::unordered_map<std::string, Value> values_;
};

}  // namespace confab::stores
