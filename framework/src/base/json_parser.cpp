#include <fmt/format.h>

#include <confab/error.hpp>
#include <confab/text.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <optional>
#include <vector>

#include "base/json_strings.hpp"

namespace confab {
namespace {

/// The long strings of a JSON text, and the text with empty ones in their places.
class LongStrings {
 public:
  explicit LongStrings(std::string_view json) {
    constexpr std::size_t long_bytes = 256;
    std::size_t copied = 0;
    for (std::size_t quote = json.find('"'), number = 0; quote != std::string_view::npos; ++number) {
      const std::size_t begin = quote + 1;
      const std::size_t size = end_of_json_string(json.substr(begin));
      if (size == std::string_view::npos) break;
      if (std::string value; size >= long_bytes && read_json_string(json.substr(begin, size), value)) {
        strings_.emplace_back(number, std::move(value));
        rest_ += json.substr(copied, begin - copied);
        copied = begin + size;
      }
      quote = json.find('"', begin + size + 1);
    }
    if (!strings_.empty()) rest_ += json.substr(copied);
  }

  /// Empty if there are none.
  [[nodiscard]] std::string_view rest() const { return rest_; }
  /// For each string of `rest` in turn, keys too.
  void fill_in(std::string& next) {
    if (filled_ < strings_.size() && strings_[filled_].first == seen_) next = std::move(strings_[filled_++].second);
    ++seen_;
  }

 private:
  std::string rest_;
  /// Each with its number among all strings.
  std::vector<std::pair<std::size_t, std::string>> strings_;
  std::size_t seen_ = 0;
  std::size_t filled_ = 0;
};

/// Builds a value as `Json::parse` does, but that compares each key with all before it, and copies an object's members
/// whenever it grows.
class JsonBuilder {
 public:
  explicit JsonBuilder(int max_depth, LongStrings* long_strings = nullptr)
      : max_depth_(max_depth), long_strings_(long_strings) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(std::int64_t value) { return add(value); }
  bool number_unsigned(std::uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*text*/) { return add(value); }
  bool string(std::string& value) { return add(whole(value)); }
  static bool binary(Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(); }
  bool start_array(std::size_t /*size*/) { return open(); }

  bool key(std::string& name) {
    keys_.push_back(whole(name));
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
  std::string whole(std::string read) {
    if (long_strings_ != nullptr) long_strings_->fill_in(read);
    return read;
  }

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
  LongStrings* long_strings_;
  /// Those of the arrays and objects that are open, and where each of these begins among the values.
  std::vector<std::string> keys_;
  std::vector<Json> values_;
  std::vector<std::ptrdiff_t> starts_;
};

/// Nothing if it has no long strings, or has a fault, whose place only the whole text can tell.
std::optional<Json> parse_without_long_strings(std::string_view text, int max_depth) {
  LongStrings long_strings(text);
  if (long_strings.rest().empty()) return std::nullopt;
  JsonBuilder builder(max_depth, &long_strings);
  try {
    Json::sax_parse(long_strings.rest(), &builder);
  } catch (const Error&) {
    return std::nullopt;
  }
  return builder.take();
}

}  // namespace

Json parse_json(std::string_view text, int max_depth) {
  // The parser would take a NUL for the end, and pass over what follows.
  if (text.find('\0') != std::string_view::npos) throw Error(Errc::invalid_input, "invalid JSON: it holds a NUL byte");
  if (constexpr std::size_t long_bytes = 16384; text.size() >= long_bytes) {
    if (std::optional<Json> parsed = parse_without_long_strings(text, max_depth)) return std::move(*parsed);
  }
  JsonBuilder builder(max_depth);
  Json::sax_parse(text, &builder);
  return builder.take();
}

}  // namespace confab
