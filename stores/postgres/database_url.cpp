#include "postgres/database_url.hpp"

#include <fmt/format.h>

#include <confab/error.hpp>
#include <map>
#include <memory>

#include "postgres/libpq.hpp"

namespace confab::stores::postgres {
namespace {

using UrlParts = std::map<std::string, std::string>;

/// libpq's own complaint is not asked for, since it can quote the password.
std::optional<UrlParts> parts_of(const std::string& url) {
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options(pq().conninfoParse(url.c_str(), nullptr),
                                                                               pq().conninfoFree);
  if (!options) return std::nullopt;
  UrlParts parts;
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) parts[option->keyword] = option->val;
  }
  return parts;
}

/// A raw `@` or `/` in a password spills the rest of it into parts that errors quote.
bool has_spilled(UrlParts parts) {
  return (parts["host"] + parts["dbname"]).find('@') != std::string::npos ||
         parts["port"].find_first_not_of("0123456789,") != std::string::npos;
}

}  // namespace

std::optional<std::string> check_url(const std::string& url) {
  try {
    const std::optional<UrlParts> parts = parts_of(url);
    if (parts && !parts->empty() && !has_spilled(*parts)) return std::nullopt;
  } catch (const Error& error) {
    return error.what();
  }
  return "`url` must look like postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with %XX for each special character, "
         "and no parameters but libpq's";
}

std::string describe_url(const Secret& url) {
  UrlParts parts = parts_of(url.reveal()).value_or(UrlParts());
  const auto optional = [&parts](const char* name, std::string_view before, std::string_view after) {
    return parts[name].empty() ? "" : fmt::format("{}{}{}", before, parts[name], after);
  };
  return fmt::format("postgresql://{}{}{}/{}{}", optional("user", "", "@"),
                     parts[parts["host"].empty() ? "hostaddr" : "host"], optional("port", ":", ""), parts["dbname"],
                     optional("service", "?service=", ""));
}

void hide_passwords(Environment& environment, const Secret& url) {
  for (const auto& [name, value] : parts_of(url.reveal()).value_or(UrlParts())) {
    if (name.ends_with("password") && !value.empty()) environment.hide(value);
  }
}

}  // namespace confab::stores::postgres
