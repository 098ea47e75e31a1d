#pragma once

#include <confab/environment.hpp>
#include <confab/secret.hpp>
#include <optional>
#include <string>

namespace confab::stores::postgres {

/// What is wrong with a connection string, in words that quote none of it.
std::optional<std::string> check_url(const std::string& url);

/// As in `postgresql://ana@db:5432/confab`: without password or parameters.
std::string describe_url(const Secret& url);

void hide_passwords(Environment& environment, const Secret& url);

}  // namespace confab::stores::postgres
