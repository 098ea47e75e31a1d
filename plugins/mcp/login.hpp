#pragma once

#include <confab/login.hpp>
#include <memory>

#include "oauth.hpp"

namespace confab::mcp {

/// The authorization code flow, and its undoing.
Login make_login(Environment& environment, const OAuthSettings& settings, const std::shared_ptr<Vault>& vault);

}  // namespace confab::mcp
