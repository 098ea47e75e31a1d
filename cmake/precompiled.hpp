// What nearly every file of this project needs, compiled once. Files still include what they use.

// Boost 1.81's awaitable.hpp uses std::exchange without including this.
#include <utility>
// clang-format off
#include <boost/asio/awaitable.hpp>
// clang-format on
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/url/encode.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>
#include <charconv>
#include <chrono>
#include <confab/async.hpp>
#include <confab/backoff.hpp>
#include <confab/channel.hpp>
#include <confab/hooks.hpp>
#include <confab/network.hpp>
#include <confab/options.hpp>
#include <confab/plugin.hpp>
#include <confab/provider.hpp>
#include <confab/registry.hpp>
#include <confab/search.hpp>
#include <confab/store.hpp>
#include <confab/text.hpp>
#include <confab/turn.hpp>
#include <deque>
#include <filesystem>
#include <fstream>
#include <list>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <set>
#include <span>
#include <sstream>
#include <variant>

// Never called. Clang keeps the templates that these instantiate in the precompiled header.
#ifdef __clang__
namespace confab::precompiled {

template <class T>
void copy_and_move(T& value) {
  T copy(value);
  T moved(std::move(copy));
  value = moved;
  value = std::move(moved);
}

template <class T>
Task<T> hold_and_await(T& value) {
  copy_and_move(value);
  std::optional<T> maybe = value;
  copy_and_move(maybe);
  if (maybe) value = *maybe;
  std::vector<T> many{value};
  copy_and_move(many);
  many.reserve(1);
  many.push_back(value);
  many.push_back(std::move(value));
  many.insert(many.end(), many.begin(), many.end());
  co_return co_await hold_and_await(value);
}

template <class... Types>
void instantiate_for() {
  (static_cast<void>(&hold_and_await<Types>), ...);
}

inline void use_json(Json& json, std::string& text, std::string_view view) {
  json = Json::parse(text);
  json = Json::parse(view, nullptr, false);
  json = {text, std::as_const(text), std::string(), view, 1, 1L, 1UL, 1.0, true, json, std::as_const(json), Json()};
  // Each length of a literal is a type of its own.
  [&]<std::size_t... Size>(std::index_sequence<Size...>) {
    const auto use_key = [&](const auto& key) {
      json = {key, json.contains(key), json[key], std::as_const(json)[key], *std::as_const(json).find(key)};
    };
    (use_key(std::type_identity_t<const char[Size + 3]>{}), ...);
  }(std::make_index_sequence<14>());
  json = {json.value("", text), json.value("", ""), json.value("", false), json.value("", 0L), json.value("", json)};
  json = {json.get<std::string>(), json.get<std::uint64_t>(), json.get<double>(), json == json.at(text), json.dump()};
  json.erase(text);
  json.update(json);
  for (const auto& item : std::as_const(json).items()) json.push_back(item.key());
}

inline Task<> use_the_rest(std::string& text, std::map<std::string, std::string>& map, std::set<std::string>& set) {
  instantiate_for<bool, std::uint64_t, std::string, Json, Error, Message, Part, Attachment, ToolResult, ToolSpec, Scope,
                  StateEntry, StateWrite, StoredRecord, std::optional<std::string>, std::optional<Error>,
                  std::optional<Json>>();
  boost::replace_all(text, "", boost::iequals(text, text) ? "" : boost::to_lower_copy(text));
  map[text] = fmt::format("{}{}{}{}{}{}", text, std::string_view(text), 1, 1UL, 1.0, fmt::join(set, ""));
  set.insert(text);
  copy_and_move(map);
  copy_and_move(set);
  co_await use_the_rest(text, map, set);
}

}  // namespace confab::precompiled
#endif
