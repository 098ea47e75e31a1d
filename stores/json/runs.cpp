#include "json/runs.hpp"

#include <vector>

#include "json/entry.hpp"
#include "json/lines.hpp"

namespace confab::stores {
namespace {

class Cursor {
 public:
  /// Stands on the first entry whose key is `from` or later.
  Cursor(const Run& run, std::string_view from) : lines_(*run.file, run.path, run.size) {
    if (!from.empty()) {
      next_ = lines_.partition_point(run.size, [&](const Line& line) { return parse(line).key < from; });
    }
    advance();
  }
  Cursor(const Cursor&) = delete;
  Cursor& operator=(const Cursor&) = delete;
  ~Cursor() = default;

  /// Null at the end.
  [[nodiscard]] const Entry* entry() const { return at_end_ ? nullptr : &entry_; }

  void advance() {
    at_end_ = next_ == lines_.size();
    if (at_end_) return;
    const Line line = lines_.at(next_);
    parse(line);
    next_ = line.end;
  }

 private:
  const Entry& parse(const Line& line) {
    if (!entry_.parse(line.text)) lines_.refuse(line.start, "this line is damaged. Restore the store from a backup");
    return entry_;
  }

  Lines lines_;
  std::uint64_t next_ = 0;
  Entry entry_;
  bool at_end_ = false;
};

}  // namespace

std::optional<std::string> find_value(Runs runs, std::string_view key) {
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    const Cursor cursor(*run, key);
    if (const Entry* entry = cursor.entry(); entry != nullptr && entry->key == key) {
      return std::optional<std::string>(entry->value);
    }
  }
  return std::nullopt;
}

void merge(Runs runs, const Changes& recent, std::string_view from,
           const std::function<bool(std::string_view key, std::optional<std::string_view> value)>& visit) {
  std::vector<std::unique_ptr<Cursor>> cursors;
  cursors.reserve(runs.size());
  for (const Run& run : runs) cursors.push_back(std::make_unique<Cursor>(run, from));
  auto change = recent.lower_bound(from);
  Entry least;
  while (true) {
    const Entry* stored = nullptr;
    for (const auto& cursor : cursors) {
      const Entry* entry = cursor->entry();
      if (entry != nullptr && (stored == nullptr || entry->key <= stored->key)) stored = entry;
    }
    if (change != recent.end() && (stored == nullptr || change->first <= stored->key)) {
      least.key = change->first;
      least.value = change->second;
      ++change;
    } else if (stored != nullptr) {
      least = *stored;
    } else {
      return;
    }
    if (!visit(least.key, least.value)) return;
    for (const auto& cursor : cursors) {
      if (cursor->entry() != nullptr && cursor->entry()->key == least.key) cursor->advance();
    }
  }
}

}  // namespace confab::stores
