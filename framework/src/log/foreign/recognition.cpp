#include "log/foreign/recognition.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <set>
#include <utility>

#include "base/limits.hpp"
#include "log/foreign/foreign_import.hpp"

namespace confab::foreign {
namespace {

/// The paths in as much of a file's first object as a look at its start shows.
class Glimpse {
 public:
  explicit Glimpse(std::string_view start) : start_(start), scanner_([this] { return give_start(); }, "") {}

  /// Throws where the start ends, or is no JSON.
  Task<> read() {
    if (co_await scanner_.accept('[') && !co_await scanner_.find_element(true, 1)) {
      is_empty_list = true;
    } else if (co_await scanner_.peek() == '{') {
      co_await gather("", 3);
    }
  }

  [[nodiscard]] bool has_any(const Paths& paths) const {
    return std::ranges::any_of(paths, [this](std::string_view path) { return paths_.contains(path); });
  }
  [[nodiscard]] bool has_below(const std::string& path) const {
    const auto next = paths_.lower_bound(path + '/');
    return next != paths_.end() && next->starts_with(path + '/');
  }

  bool is_empty_list = false;

 private:
  Task<std::string_view> give_start() { co_return std::exchange(start_, {}); }

  Task<> gather(std::string prefix, int depth) {
    if (depth > 0 && co_await scanner_.accept('{')) {
      for (bool is_first = true; const auto key = co_await scanner_.find_member(is_first, 1); is_first = false) {
        const std::string path = prefix + key->substr(1, key->size() - 2);
        paths_.insert(path);
        co_await gather(path + '/', depth - 1);
      }
    } else if (depth > 0 && co_await scanner_.accept('[')) {
      for (bool is_first = true; co_await scanner_.find_element(is_first, 1); is_first = false)
        co_await gather(prefix, depth - 1);
    } else {
      co_await scanner_.skip_value();
    }
  }

  std::string_view start_;
  JsonScanner scanner_;
  std::set<std::string, std::less<>> paths_;
};

/// Nothing if no key tells.
std::optional<const Format*> format_shown_by(const Glimpse& glimpse) {
  if (glimpse.has_any({"confab_export", "role"})) return nullptr;
  // It keeps a list that reads as a chat log beside its tree.
  if (glimpse.has_any(open_webui().layout.telling)) return &open_webui();
  if (glimpse.has_any({"messages/role"})) return nullptr;
  for (const Format* format : {&chatgpt(), &claude(), &librechat(), &sharegpt(), &telegram()}) {
    if (glimpse.has_any(format->layout.telling)) return format;
  }
  return std::nullopt;
}

}  // namespace

Task<const Format*> recognize(JsonScanner& scanner) {
  if (!co_await scanner.peek()) co_return nullptr;
  for (std::size_t size = 4 * limits::kib; size <= 4 * limits::mib; size *= 4) {
    const std::string_view start = (co_await scanner.look_ahead(size)).substr(0, size);
    if (start.starts_with(zip_signature)) {
      throw Error(Errc::invalid_input, "a zip cannot be read from a pipe; give the path of its file");
    }
    Glimpse glimpse(start);
    const bool is_whole = !co_await attempt(glimpse.read());
    if (const std::optional<const Format*> format = format_shown_by(glimpse)) co_return *format;
    if (!is_whole && start.size() == size) continue;
    if (!is_whole || glimpse.is_empty_list || (glimpse.has_any({"messages"}) && !glimpse.has_below("messages"))) break;
    if (glimpse.has_any({"conversations"}) && !glimpse.has_below("conversations")) co_return &sharegpt();
    throw scanner.error_at(scanner.line(), fmt::format("this is of no known shape; {}", known_shapes));
  }
  co_return nullptr;
}

}  // namespace confab::foreign
