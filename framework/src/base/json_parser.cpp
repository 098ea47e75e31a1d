#include <fmt/format.h>
#include <simdjson.h>

#include <confab/error.hpp>
#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "base/limits.hpp"

namespace confab {
namespace {

/// Builds a value as `Json::parse` does, but that compares each key with all before it, and copies an object's members
/// whenever it grows.
class JsonBuilder {
 public:
  explicit JsonBuilder(int max_depth) : max_depth_(max_depth) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(value); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(); }
  bool start_array(std::size_t /*size*/) { return open(); }

  bool key(std::string& name) {
    keys_.push_back(name);
    return true;
  }

  bool end_array() {
    const auto first = values_.end() - close();
    Json::array_t items(std::make_move_iterator(first), std::make_move_iterator(values_.end()));
    values_.erase(first, values_.end());
    return add(std::move(items));
  }

  /// A key that is repeated keeps its first place and its last value.
  bool end_object() {
    constexpr std::ptrdiff_t few = 16;
    const std::ptrdiff_t count = close();
    Json::object_t members;
    members.reserve(static_cast<std::size_t>(count));
    // A tree, since keys can be chosen to collide in a hash table.
    std::map<std::string_view, Json*> places;
    auto value = values_.end() - count;
    for (auto name = keys_.end() - count; name != keys_.end(); ++name, ++value) {
      if (count <= few) {
        members[*name] = std::move(*value);
        continue;
      }
      Json*& place = places[*name];
      if (place == nullptr) place = &members.emplace_back(*name, nullptr).second;
      *place = std::move(*value);
    }
    keys_.erase(keys_.end() - count, keys_.end());
    values_.erase(values_.end() - count, values_.end());
    return add(std::move(members));
  }

  static bool parse_error(std::size_t /*position*/, const std::string& /*token*/, const Json::exception& error) {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    // What was last read may be huge, or secret.
    reason = shorten(reason.substr(0, reason.find("; last read")), 300);
    throw Error(Errc::invalid_input, valid_utf8(fmt::format("invalid JSON: {}", reason)));
  }

  /// Adds all of a value that simdjson has read.
  void add_whole(simdjson::dom::element value) {
    using Type = simdjson::dom::element_type;
    if (value.type() == Type::OBJECT) {
      open();
      for (const auto [name, member] : simdjson::dom::object(value)) {
        keys_.emplace_back(name);
        add_whole(member);
      }
      end_object();
    } else if (value.type() == Type::ARRAY) {
      open();
      for (const simdjson::dom::element item : simdjson::dom::array(value)) add_whole(item);
      end_array();
    } else if (value.type() == Type::STRING) {
      add(std::string_view(value));
    } else if (value.type() == Type::DOUBLE) {
      add(static_cast<double>(value));
    } else if (value.is_number()) {
      add(value.is_uint64() ? Json(static_cast<std::uint64_t>(value)) : Json(static_cast<std::int64_t>(value)));
    } else {
      add(value.is_null() ? Json() : Json(static_cast<bool>(value)));
    }
  }

  Json take() { return std::move(values_.back()); }

 private:
  bool add(Json value) {
    values_.push_back(std::move(value));
    return true;
  }

  bool open() {
    // The parser does not recurse, but copying and writing a value do.
    if (std::ssize(starts_) >= max_depth_)
      throw Error(Errc::too_large, fmt::format("JSON is nested more than {} levels deep; flatten it", max_depth_));
    starts_.push_back(std::ssize(values_));
    return true;
  }

  /// Returns how many values the innermost array or object has.
  std::ptrdiff_t close() {
    const std::ptrdiff_t count = std::ssize(values_) - starts_.back();
    starts_.pop_back();
    return count;
  }

  int max_depth_;
  /// Those of the arrays and objects that are open, and where each of these begins among the values.
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  std::vector<std::ptrdiff_t> starts_;
};

}  // namespace

Json parse_json(std::string_view text, int max_depth) {
  // A parser keeps the memory that its longest text needed.
  constexpr std::size_t longest_shared = 16 * limits::kib;
  thread_local simdjson::dom::parser shared;
  std::optional<simdjson::dom::parser> own;
  simdjson::dom::parser& quick = text.size() <= longest_shared ? shared : own.emplace();
  JsonBuilder builder(max_depth);
  if (simdjson::dom::element root;
      !text.empty() && quick.parse(text.data(), text.size()).get(root) == simdjson::SUCCESS) {
    builder.add_whole(root);
    return builder.take();
  }
  own.reset();

  // The slow parser says where a fault is, and takes integers past 64 bits. It would take a NUL for the end.
  if (text.find('\0') != std::string_view::npos) throw Error(Errc::invalid_input, "invalid JSON: it holds a NUL byte");
  Json::sax_parse(text, &builder);
  return builder.take();
}

}  // namespace confab
