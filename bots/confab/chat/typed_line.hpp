#pragma once

#include <optional>
#include <string>
#include <string_view>

/// Tells slash commands from messages.
namespace confab::cli {

/// The name in `/name` or `/name argument`. A path such as `/etc/hosts` has none.
std::optional<std::string_view> command_name(std::string_view line);

/// The message that a line which is no command stands for: `//x` is `/x`, but a comment such as `// x` stays whole.
std::string message_of(std::string line);

/// The line to type for `message`.
std::string line_for(std::string message);

}  // namespace confab::cli
