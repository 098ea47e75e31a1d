#include "bot/channels/buttons.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <span>

namespace confab::channels {

std::vector<Button> approval_buttons(const std::vector<AwaitedCall>& calls) {
  constexpr std::size_t calls_in_row = 2;
  std::vector<Button> buttons;
  for (const AwaitedCall& call : std::span(calls).first(std::min(calls.size(), calls_in_row))) {
    const std::string which = calls.size() > 1 ? ' ' + call.key.substr(0, shown_key_size) : "";
    buttons.push_back({"Approve" + which, "approve:" + call.key});
    buttons.push_back({"Deny" + which, "deny:" + call.key});
  }
  return buttons;
}

Button admission_button(const std::string& code) { return {"Admit", "pair:" + code}; }

bool is_admission(std::string_view value) { return value.starts_with("pair:"); }

std::optional<std::string> command_of_press(std::string_view value) {
  if (!is_admission(value) && !value.starts_with("approve:") && !value.starts_with("deny:")) return std::nullopt;
  const std::size_t colon = value.find(':');
  if (!is_plain_name(value.substr(colon + 1), 64)) return std::nullopt;
  return fmt::format("/{} {}", value.substr(0, colon), value.substr(colon + 1));
}

}  // namespace confab::channels
