#include "pattern.hpp"

#include <nlohmann/json.hpp>

namespace confab::http_tool {
namespace {

bool is_place_name(std::string_view name) {
  constexpr std::string_view own_prefix = "confab.";
  return is_plain_name(name.substr(name.starts_with(own_prefix) ? own_prefix.size() : 0), name.size());
}

}  // namespace

Pattern::Pattern(std::string_view written) {
  while (!written.empty()) {
    const std::size_t end = written.starts_with('{') ? written.find_first_of("{}", 1) : std::string_view::npos;
    if (end != std::string_view::npos && written[end] == '}' && is_place_name(written.substr(1, end - 1))) {
      names_.emplace_back(written.substr(1, end - 1));
      fixed_.emplace_back();
      written.remove_prefix(end + 1);
    } else {
      fixed_.back() += written.front();
      written.remove_prefix(1);
    }
  }
}

bool Pattern::is_one_place() const { return names_.size() == 1 && fixed_.front().empty() && fixed_.back().empty(); }

std::optional<std::string> Pattern::fill(const Json& values, const Escape& escape) const {
  std::string text = fixed_.front();
  for (std::size_t at = 0; at < names_.size(); ++at) {
    const auto value = values.find(names_[at]);
    if (value == values.end() || value->is_null()) return std::nullopt;
    text += escape(names_[at], as_text(*value)) + fixed_[at + 1];
  }
  return text;
}

std::string as_text(const Json& value) { return value.is_string() ? value.get<std::string>() : dump_json(value); }

}  // namespace confab::http_tool
