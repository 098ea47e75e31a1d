#include "serve/api_keys.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.hpp"
#include "program/faults.hpp"
#include "serve/ui_users.hpp"
#include "serve/url_text.hpp"

namespace confab::serve {
namespace {

[[noreturn]] void refuse_entry(std::size_t number, std::string_view fault) {
  throw Error(Errc::invalid_config, fmt::format("{}: entry {} {}", ApiKeys::variable, number, fault));
}

Caller local_user() { return {.user = "local", .trust = Caller::Trust::admin}; }

}  // namespace

ApiKeys::ApiKeys(Environment& environment) : clock_(environment.clock()) {
  const std::string entries = environment.variable(variable).value_or("");
  for (const std::string_view spaced : split(entries, ',')) {
    const std::string_view entry = trimmed(spaced);
    if (entry.empty()) continue;
    const std::size_t number = holders_.size() + 1;
    // A user's id may hold colons and at signs, as in `telegram:111` and in an e-mail address.
    const std::size_t colon = entry.rfind(':');
    if (colon == std::string_view::npos) refuse_entry(number, "has no user; write USER:KEY, or *:KEY for a service");
    const std::string_view rest = entry.substr(colon + 1);
    const std::string_view key = trimmed(rest.substr(0, rest.find('@')));

    Caller holder{.user = std::string(trimmed(entry.substr(0, colon)))};
    if (const auto fault = cli::fault_in_id(holder.user)) refuse_entry(number, "has a user that " + *fault);
    if (key.empty()) refuse_entry(number, "has no key; make one with `openssl rand -hex 24`");
    if (const auto fault = server::fault_in_key(key)) refuse_entry(number, *fault);
    // Else the first one's key would become part of a user's id, and be stored.
    if (holder.user.find_first_of(" \t\r\n;", holder.user.find(':')) != std::string::npos)
      refuse_entry(number, "looks like two entries, or has a comment; put only commas between entries");
    if (const auto twin = ring_.find(key)) refuse_entry(number, fmt::format("has the key of entry {}", *twin + 1));
    if (const std::size_t at = rest.find('@'); at != std::string_view::npos) {
      for (const std::string_view bot : split(rest.substr(at + 1), '+')) holder.bots.emplace_back(trimmed(bot));
    }
    environment.hide(key);
    ring_.add(key);
    holders_.push_back(std::move(holder));
  }
}

void ApiKeys::add_own(std::string_view key) {
  ring_.add(key);
  holders_.push_back(local_user());
}

void ApiKeys::check_bots(const std::vector<std::string>& served) const {
  const auto is_served = [&](const std::string& bot) { return std::ranges::count(served, bot) > 0; };
  for (std::size_t place = 0; place < holders_.size(); ++place) {
    if (std::ranges::all_of(holders_[place].bots, is_served)) continue;
    refuse_entry(place + 1, fmt::format("is limited to a bot that is not served; after the @, join some of these with "
                                        "+: {}",
                                        fmt::join(served, ", ")));
  }
}

void ApiKeys::check_origin(const server::IncomingRequest& request) const {
  if (!empty() || server::is_local(request)) return;
  throw HttpError(Refusal::permission,
                  fmt::format("with --no-auth, the server answers only to localhost, and to no other site's web page; "
                              "set {} instead",
                              variable));
}

Task<Caller> ApiKeys::holder(const server::IncomingRequest& request) {
  if (empty()) co_return local_user();
  if (const auto place = co_await ring_.admit(request, clock_)) co_return holders_[*place];
  throw HttpError(401, "invalid_api_key", "send one of the server's keys as `Authorization: Bearer KEY`");
}

Caller ApiKeys::caller(const Caller& holder, const server::IncomingRequest& request, bool takes_ui_users) {
  Caller caller = holder;
  const std::string named(request.header("confab-user").value_or(""));
  if (caller.user != anyone) {
    if (named.empty() || named == caller.user) return caller;
    throw HttpError(Refusal::permission,
                    "only a service key may act for another user; leave out the Confab-User header");
  }
  if (takes_ui_users && !request.header("confab-user")) {
    if (const std::optional<std::string> person = person_in(request.headers)) caller.user = user_of_ui(*person);
    return caller;
  }
  if (std::ranges::count(request.headers, "confab-user", &Headers::value_type::first) != 1) {
    throw HttpError(400, "invalid_user", "a service key needs one Confab-User header, which names whom it acts for");
  }
  if (const auto fault = cli::fault_in_id(named)) throw HttpError(400, "invalid_user", "Confab-User " + *fault);
  caller.user = named;
  return caller;
}

}  // namespace confab::serve
