#pragma once

#include <confab/options.hpp>

#include "oauth.hpp"

namespace confab::mcp {

Option oauth_option();

/// For an entry with a `url`, which `server` stands for. Nothing if it can have no login.
std::optional<OAuthSettings> oauth_settings_in(const Options& options, const HttpRequest& server);

}  // namespace confab::mcp
