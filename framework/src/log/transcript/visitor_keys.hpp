#pragma once

#include <string>

namespace confab::keys {

/// Bot scope: what signs visitors' identities, unless the file says. It is never exported.
inline const std::string visitors_secret = "visitors/secret";
/// Bot scope: how many messages visitors have sent today.
inline const std::string visitors_messages = "visitors/messages";

}  // namespace confab::keys
