#include "fuzz/target.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <stdexcept>

namespace confab::fuzz {

Targets all_targets() {
  Targets all;
  for (const Targets& some : {channel_targets(), file_targets(), front_targets(), network_targets(), program_targets(),
                              provider_targets(), service_targets(), store_targets(), text_targets()}) {
    all.insert(all.end(), some.begin(), some.end());
  }
  return all;
}

void require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("it is not so that {}", property));
}

bool is_utf8(std::string_view text) { return valid_utf8(std::string(text)) == text; }

std::vector<std::string_view> cut(std::string_view input, Cut how) {
  std::vector<std::string_view> pieces;
  for (std::size_t mixed = input.size(); !input.empty(); input.remove_prefix(pieces.back().size())) {
    mixed = (mixed * 31) + static_cast<unsigned char>(input.front());
    pieces.push_back(how == Cut::whole ? input : input.substr(0, 1 + (mixed % 11)));
  }
  return pieces;
}

Json json_in(std::string_view input) {
  return unless_refused([input] { return parse_json(input); }).value_or(Json());
}

}  // namespace confab::fuzz
