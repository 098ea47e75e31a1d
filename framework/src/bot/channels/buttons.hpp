#pragma once

#include <confab/channel.hpp>
#include <confab/turn.hpp>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// A button holds its call's whole key and nothing else, so it needs no state, and fits no other call.
namespace confab::channels {

/// As much of a key as is shown with its call.
constexpr std::size_t shown_key_size = 6;

/// For as many of the calls as a row holds. The others get theirs when the chat is next asked.
std::vector<Button> approval_buttons(const std::vector<AwaitedCall>& calls);

/// Stands for `/pair CODE`.
Button admission_button(const std::string& code);
bool is_admission(std::string_view value);

/// The command that a press stands for; nothing if the button is none of those.
std::optional<std::string> command_of_press(std::string_view value);

}  // namespace confab::channels
