#include <fmt/format.h>

#include <confab/error.hpp>
#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <vector>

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
  // The parser would take a NUL for the end, and pass over what follows.
  if (text.find('\0') != std::string_view::npos) throw Error(Errc::invalid_input, "invalid JSON: it holds a NUL byte");
  JsonBuilder builder(max_depth);
  Json::sax_parse(text, &builder);
  return builder.take();
}

}  // namespace confab
