#pragma once

#include <confab/network.hpp>
#include <optional>
#include <string>

/// The people of a chat UI, which sends them all through one key.
namespace confab::serve {

/// As a channel's, it keeps a UI's names from being those of other users.
inline const std::string ui_user_prefix = "ui:";

/// Whom a UI's header names. Throws a 400 if two disagree.
std::optional<std::string> person_in(const Headers& headers);
/// The user that a service key acts for. Throws a 400 for a name that cannot be stored.
std::string user_of_ui(const std::string& name);

}  // namespace confab::serve
