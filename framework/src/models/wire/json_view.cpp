#include "models/wire/json_view.hpp"

#include <simdjson.h>

#include <bit>
#include <charconv>
#include <confab/text.hpp>

namespace confab {

struct JsonViewAccess {
  static JsonView view(simdjson::dom::element element) {
    JsonView view;
    view.element_ = std::bit_cast<decltype(view.element_)>(element);
    view.present_ = !element.is_null();
    return view;
  }

  template <class T>
  static bool get(const JsonView& view, T& value) {
    return view.present_ && element(view).get(value) == simdjson::SUCCESS;
  }

  static simdjson::dom::element element(const JsonView& view) {
    return std::bit_cast<simdjson::dom::element>(view.element_);
  }
};

namespace {

template <class T>
std::optional<T> optional_value(const JsonView& view) {
  T value{};
  return JsonViewAccess::get(view, value) ? std::optional(value) : std::nullopt;
}

std::string without_lone_surrogates(std::string json) {
  const auto half_at = [&json](std::size_t at) {
    unsigned code = 0;
    if (at + 6 <= json.size() && json.compare(at, 2, "\\u") == 0)
      std::from_chars(&json[at + 2], &json[at + 6], code, 16);
    return code & 0xFC00U;
  };
  for (auto at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    const unsigned half = half_at(at);
    if (half == 0xD800U && half_at(at + 6) == 0xDC00U) {
      at += 6;
    } else if (half == 0xD800U || half == 0xDC00U) {
      json.replace(at + 2, 4, "FFFD");
    }
  }
  return json;
}

}  // namespace

JsonView JsonView::operator[](std::string_view key) const {
  simdjson::dom::object object;
  simdjson::dom::element member;
  if (!JsonViewAccess::get(*this, object) || object.at_key(key).get(member) != simdjson::SUCCESS) return {};
  return JsonViewAccess::view(member);
}

JsonView JsonView::front() const {
  simdjson::dom::array array;
  return JsonViewAccess::get(*this, array) && array.size() > 0 ? JsonViewAccess::view(*array.begin()) : JsonView();
}

std::vector<JsonView> JsonView::items() const {
  std::vector<JsonView> items;
  if (simdjson::dom::array array; JsonViewAccess::get(*this, array)) {
    for (const simdjson::dom::element item : array) items.push_back(JsonViewAccess::view(item));
  }
  return items;
}

std::vector<std::pair<std::string_view, JsonView>> JsonView::members() const {
  std::vector<std::pair<std::string_view, JsonView>> members;
  if (simdjson::dom::object object; JsonViewAccess::get(*this, object)) {
    for (const auto member : object) members.emplace_back(member.key, JsonViewAccess::view(member.value));
  }
  return members;
}

bool JsonView::is_object() const { return present_ && JsonViewAccess::element(*this).is_object(); }
bool JsonView::is_array() const { return present_ && JsonViewAccess::element(*this).is_array(); }
bool JsonView::is_text() const { return present_ && JsonViewAccess::element(*this).is_string(); }

std::size_t JsonView::size() const {
  if (simdjson::dom::object object; JsonViewAccess::get(*this, object)) return object.size();
  if (simdjson::dom::array array; JsonViewAccess::get(*this, array)) return array.size();
  return text().size();
}

std::string_view JsonView::text() const { return optional_value<std::string_view>(*this).value_or(""); }
std::optional<std::int64_t> JsonView::integer() const { return optional_value<std::int64_t>(*this); }
std::optional<bool> JsonView::boolean() const { return optional_value<bool>(*this); }

std::int64_t JsonView::count() const {
  const double number = optional_value<double>(*this).value_or(0);
  return number > 0 && number < 1e12 ? static_cast<std::int64_t>(number) : 0;
}

std::string JsonView::dump() const { return present_ ? simdjson::minify(JsonViewAccess::element(*this)) : "null"; }

struct JsonReader::Parser {
  /// What one huge event made it allocate is given back.
  static constexpr std::size_t kept_capacity = std::size_t{1} << 20U;

  JsonView parse(std::string_view json) {
    if (dom.capacity() == 0 || dom.capacity() > kept_capacity) {
      dom = simdjson::dom::parser();
      padded = std::string();
      padded.shrink_to_fit();
      if (dom.allocate(4096, max_json_depth) != simdjson::SUCCESS) throw std::bad_alloc();
    }
    if (padded.size() < json.size() + simdjson::SIMDJSON_PADDING)
      padded.resize(json.size() + simdjson::SIMDJSON_PADDING);
    json.copy(padded.data(), json.size());
    simdjson::dom::element root;
    return dom.parse(padded.data(), json.size(), false).get(root) == simdjson::SUCCESS ? JsonViewAccess::view(root)
                                                                                       : JsonView();
  }

  simdjson::dom::parser dom;
  std::string padded;
};

JsonReader::JsonReader() : parser_(std::make_unique<Parser>()) {}
JsonReader::~JsonReader() = default;

JsonView JsonReader::read(std::string_view json) {
  const JsonView root = parser_->parse(json);
  return root ? root : parser_->parse(without_lone_surrogates(valid_utf8(std::string(json))));
}

}  // namespace confab
