#pragma once

#include <confab/environment.hpp>
#include <confab/secret.hpp>
#include <optional>
#include <string>
#include <string_view>

/// What a visitor shows in place of a key. docs/formats/visitor-routes.md gives both forms.
namespace confab {

/// Whether it has the form of `make_own_token`'s, rather than of a JWT.
bool is_own_token(std::string_view token);
std::string make_own_token(Environment& environment, const Secret& secret, std::string_view bot);
/// The visitor's id, unless the token is forged or another bot's. The id is a digest of the token's random part, so
/// that not even the secret leads from an id back to its token.
std::optional<std::string> holder_of_own_token(std::string_view token, const Secret& secret, std::string_view bot);

/// The id of the visitor for whom a site vouches by this JWT. Throws `unauthorized`, without quoting the token.
std::string holder_of_site_token(std::string_view token, const Secret& secret, std::string_view bot, Time now);

}  // namespace confab
