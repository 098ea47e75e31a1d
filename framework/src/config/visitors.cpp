#include "config/visitors.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/url/parse.hpp>
#include <utility>

#include "config/config.hpp"

namespace confab {
namespace {

/// RFC 7518 asks for a key as long as the hash. Anyone who holds a token can try guesses at their leisure.
constexpr std::size_t least_signing_secret_bytes = 32;

std::optional<std::string> check_signing_secret(const std::string& secret) {
  if (secret.size() >= least_signing_secret_bytes) return std::nullopt;
  return fmt::format("this secret could be guessed; give one of {} bytes or more, as from `openssl rand -hex 32`",
                     least_signing_secret_bytes);
}

std::optional<std::string> check_visitors_tool(const std::string& name) {
  if (is_plain_name(name, 64)) return std::nullopt;
  return "give a tool's whole name, as `confab check` lists it; there are no patterns";
}

Option describe_visitors_budget() {
  return Option::list_of(Option::object(
      "budget", "Limits on what visitors spend; without one for `all`, they share 1,000,000 tokens a day.",
      {Option::integer("tokens", "Input and output tokens together.").between(0, 1e15),
       Option::number("money", "In the currency of the models' prices.").between(0, 1e9),
       Option::choice("per", "The calendar's period, in UTC.", {"day", "month"}).required(),
       Option::choice("for", "Whether it counts all visitors together, or each.", {"all", "each"})
           .defaults_to("all")}));
}

}  // namespace

Option describe_visitors() {
  return Option::object(
      "visitors", "Lets people on your web site chat through a bubble, without a key.",
      {Option::list_of(Option::text("origins", "The sites that may show it, such as `https://shop.example`.")
                           .checked_by(fault_in_origin))
           .required(),
       Option::list_of(
           Option::text("tools", "The tools that visitors get; by default none.").checked_by(check_visitors_tool)),
       Option::secret("site_secret", "The key of the HS256 tokens by which your site's server vouches for a person.")
           .checked_by(check_signing_secret),
       Option::boolean("anonymous", "Whether people for whom nobody vouches may chat.").defaults_to("true"),
       Option::secret("secret", "Signs the identities of those people; required unless `anonymous` is false.")
           .checked_by(check_signing_secret),
       describe_visitors_budget(),
       Option::integer("messages_per_minute", "The most from each visitor.").between(1, 100'000).defaults_to("10"),
       Option::integer("messages_per_day", "The most from all visitors together, which bounds what they store.")
           .between(0, 1e9)
           .defaults_to("2000"),
       Option::integer("max_message_bytes", "The longest message.").between(1, 100'000).defaults_to("4000")});
}

std::shared_ptr<const VisitorRules> read_visitors(const Options& root) {
  if (!root.has("visitors")) return nullptr;
  const Options options = root.object("visitors");
  const auto number = [&options](const char* name) { return options.has(name) ? options.integer(name) : 1; };
  const auto secret = [&options](const char* name) { return options.has(name) ? options.secret(name) : Secret(); };
  VisitorRules rules{.admits_anonymous = !options.has("anonymous") || options.boolean("anonymous"),
                     .secret = secret("secret"),
                     .site_secret = secret("site_secret"),
                     .messages_per_minute = static_cast<std::size_t>(number("messages_per_minute")),
                     .messages_per_day = number("messages_per_day"),
                     .max_message_bytes = static_cast<std::size_t>(number("max_message_bytes")),
                     .options = options};
  for (const Options& origin : options.list("origins")) {
    if (origin.has({})) rules.origins.push_back(plain_origin(origin.text()));
  }
  for (const Options& tool : options.list("tools")) {
    if (tool.has({})) rules.tools.push_back(tool.text());
  }
  return std::make_shared<const VisitorRules>(std::move(rules));
}

bool may_use_tool(const Config& config, std::string_view owner, std::string_view tool) {
  return !is_visitor(owner) || (config.visitors && std::ranges::count(config.visitors->tools, tool) > 0);
}

std::optional<std::string> fault_in_origin(const std::string& text) {
  if (text.find('*') != std::string::npos) return "an origin takes no `*`; name each site, as in https://shop.example";
  const std::string origin = plain_origin(text);
  const auto url = boost::urls::parse_uri(origin);
  if (!url || url->encoded_host().empty() || url->has_userinfo() || (url->has_port() && url->port_number() == 0))
    return "an origin is a scheme and a host in ASCII, with any port, as in https://shop.example or "
           "http://localhost:3000";
  if (url->encoded_path().empty() && !url->has_query() && !url->has_fragment()) return std::nullopt;
  return fmt::format("an origin is a whole site, and has no path; write {}", std::string(url->encoded_origin()));
}

std::string plain_origin(std::string text) {
  boost::algorithm::to_lower(text);
  if (text.ends_with('/')) text.pop_back();
  if ((text.starts_with("http://") && text.ends_with(":80")) ||
      (text.starts_with("https://") && text.ends_with(":443")))
    text.erase(text.rfind(':'));
  return text;
}

}  // namespace confab
