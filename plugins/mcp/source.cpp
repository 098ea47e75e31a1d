#include "source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/approval.hpp"
#include "discovery.hpp"
#include "translation.hpp"

namespace confab::mcp {
namespace {

/// Most users of a public bot may never log in.
constexpr std::size_t max_logged_advice = 100;

}  // namespace

/// A server's own hints on what is harmless are not trusted: the file says so, by the tools' names.
std::vector<Tool> Source::offered_tools(const std::map<std::string, Json>& listed) {
  for (const char* option : {"only", "idempotent", "preapproved"}) {
    for (const std::string& name : options_.texts(option)) {
      if (listed.contains(name)) continue;
      environment_.log(LogLevel::warning, fmt::format("the MCP server {} has no tool {:?}; correct it under `{}`",
                                                      options_.text("name"), name, option));
    }
  }
  const auto names = [this](const char* option, const std::string& tool) {
    return std::ranges::count(options_.texts(option), tool) > 0;
  };
  std::vector<Tool> tools;
  for (const auto& [name, tool] : listed) {
    if (!options_.texts("only").empty() && !names("only", name)) continue;
    tools.push_back({.spec = spec_for(options_.text("name"), tool),
                     .idempotent = names("idempotent", name),
                     // The server's own deadlines come first.
                     .timeout = (2 * options_.duration("start_timeout")) + (3 * options_.duration("timeout")) +
                                std::chrono::seconds(5),
                     .run = [this, name](ToolContext& context) { return call(context, name); },
                     .approve = names("preapproved", name) ? Approval::none : approval_in(options_)});
  }
  return tools;
}

Tool Source::login_tool(const std::optional<std::string>& person, std::string_view why) {
  const std::string advice = logins_->advice(person, why);
  if (person && logged_advice_.size() < max_logged_advice && logged_advice_.insert(advice).second)
    environment_.log(LogLevel::warning, advice);
  const std::string name = options_.text("name");
  const Json tool = {{"name", "login"},
                     {"description", fmt::format("The tools of {} need a login. When the user wants them, call this, "
                                                 "and pass on what it says, with any command unchanged.",
                                                 name)}};
  return {.spec = spec_for(name, tool), .idempotent = true, .run = [advice](ToolContext&) -> Task<std::string> {
            co_return advice;
          }};
}

Task<std::optional<std::vector<Tool>>> Source::bots_tools() {
  if (shares_a_login()) co_return std::nullopt;
  const auto listed = co_await open_->first().changed_tools();
  if (!listed) co_return std::nullopt;
  co_return offered_tools(*listed);
}

Task<std::vector<Tool>> Source::turns_tools(TurnContext& context) {
  const std::optional<std::string> person = logins_->person_for(context);
  Logins::Entry* login = co_await logins_->find(person);
  Server& server = (login != nullptr ? login->pool : open_)->first();
  std::vector<Tool> tools;
  if (login != nullptr) {
    if (const auto listed = co_await server.changed_tools()) login->tools = offered_tools(*listed);
    tools = login->tools;
  }
  if (const std::optional<LoginNeeded>& needed = server.needed_login(); needed && tools.empty()) {
    tools.push_back(login_tool(person, needed->what()));
  } else if (login == nullptr && shares_a_login()) {
    tools.push_back(login_tool(person, "needs a login"));
  }
  co_return tools;
}

Task<std::string> Source::call(ToolContext& context, std::string tool) {
  if (!logins_) co_return co_await open_->call(context, std::move(tool));
  const std::optional<std::string> person = logins_->person_for(context);
  const Logins::Entry* login = co_await logins_->find(person);
  Pool& pool = login != nullptr ? *login->pool : *open_;
  try {
    co_return co_await pool.call(context, std::move(tool));
  } catch (const LoginNeeded& needed) {
    const std::string advice = logins_->advice(person, needed.what());
    if (person) environment_.log(LogLevel::warning, advice);
    throw Error(Errc::unauthorized, "not run: " + advice);
  }
}

Task<std::string> Source::try_pool(Pool& pool) {
  try {
    const std::map<std::string, Json> listed = co_await pool.first().try_out();
    co_return fmt::format("it answers, and the model gets {} of its {} tools", offered_tools(listed).size(),
                          listed.size());
  } catch (const LoginNeeded&) {
    throw;
  } catch (const Error& error) {
    throw error.with_message(fmt::format(
        "{}. {}", error.what(),
        options_.has("url") ? "Check `url` and `headers`, and that the server is running"
                            : "Check `run` and `env`, or raise `start_timeout` if the server is just slow"));
  }
}

Task<std::string> Source::try_out() {
  if (!logins_) co_return co_await try_pool(*open_);
  const std::string person = shares_a_login() ? logins_->settings().sharer : "local";
  const Logins::Entry* login = co_await logins_->find(person);
  if (login == nullptr && shares_a_login()) throw Error(Errc::unauthorized, logins_->advice(person, "needs a login"));
  Challenge challenge;
  try {
    co_return co_await try_pool(login != nullptr ? *login->pool : *open_);
  } catch (const LoginNeeded& needed) {
    if (login != nullptr) throw Error(Errc::unauthorized, logins_->advice(person, needed.what()));
    challenge = needed.challenge;
  }
  // No failure, since the bot's other users may be logged in.
  const Authority authority = co_await discover_authority(environment_, logins_->settings(), challenge);
  environment_.log(LogLevel::warning, logins_->advice(person, "needs a login") + ", with --user for someone else");
  co_return fmt::format("it answers, and people log in at {}", authority.issuer);
}

Task<> Source::close() {
  co_await open_->close();
  if (logins_) co_await logins_->close();
}

}  // namespace confab::mcp
