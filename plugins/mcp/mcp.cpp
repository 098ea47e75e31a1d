#include <cctype>

#include "common/approval.hpp"
#include "common/builtins.hpp"
#include "common/program.hpp"
#include "login.hpp"
#include "oauth_options.hpp"
#include "source.hpp"

namespace confab {
namespace mcp {
namespace {

std::optional<std::string> check_name(const std::string& name) {
  if (is_plain_name(name, 32) && std::isalpha(name.front()) != 0) return std::nullopt;
  return "the name starts those of the server's tools; use a letter and up to 31 more letters, digits, `_` and `-`";
}

void check_transport(const Options& options) {
  if (options.texts("run").empty() != options.has("url")) {
    options.refuse("url", "an MCP server needs either `run`, a program to start, or `url`; give one of them");
  }
  if (options.has("url")) {
    if (!options.map("env").empty()) options.refuse("env", "`env` is for a server with `run`; use `headers`");
    return;
  }
  if (!options.map("headers").empty()) options.refuse("headers", "`headers` is for a server with a `url`; use `env`");
  if (options.has("oauth"))
    options.refuse("oauth", "`oauth` is for a server with a `url`; give a program its key in `env`");
}

std::unique_ptr<Pool> pool_for(Environment& environment, TaskGroup& tasks, const Options& options,
                               decltype(ServerSettings::connect) connect) {
  ServerSettings settings{options.text("name"), std::move(connect), options.duration("timeout"),
                          options.duration("start_timeout")};
  const std::int64_t usual_people = options.has("url") ? 256 : 16;
  const auto max_runs =
      static_cast<std::size_t>(options.has("max_people") ? options.integer("max_people") : usual_people);
  return std::make_unique<Pool>(environment, tasks, std::move(settings), max_runs, options.boolean("shared"));
}

std::shared_ptr<Source> source_on_stdio(PluginSetup& setup) {
  Environment& environment = setup.environment();
  const auto connect = [&environment, &tasks = setup.tasks(),
                        program = describe_program(setup.options(), environment)] {
    return start_stdio(environment, tasks, program);
  };
  return std::make_shared<Source>(environment, setup.options(),
                                  pool_for(environment, setup.tasks(), setup.options(), connect), nullptr);
}

std::shared_ptr<Source> source_on_http(PluginSetup& setup) {
  const Options& options = setup.options();
  Environment& environment = setup.environment();
  HttpRequest base{.url = options.text("url")};
  for (const auto& [name, value] : options.map("headers")) base.headers.emplace_back(name, value.secret().reveal());
  if (options.has("ca_file")) base.ca_file = options.path("ca_file");
  const auto make_pool = [&environment, &tasks = setup.tasks(), options, base](const Sender& sender) {
    return pool_for(environment, tasks, options, [&environment, base, sender]() -> Task<std::shared_ptr<Transport>> {
      co_return make_http(environment, base, sender);
    });
  };
  const std::optional<OAuthSettings> oauth = oauth_settings_in(options, base);
  if (!oauth) return std::make_shared<Source>(environment, options, make_pool({}), nullptr);

  const std::shared_ptr<Vault> vault = setup.vault(oauth->name);
  setup.add_login(make_login(environment, *oauth, vault));
  // Otherwise a bare 401 more likely means that a key among the headers is wrong.
  const bool takes_any_401 = base.headers.empty() || options.has("oauth");
  auto source =
      std::make_shared<Source>(environment, options, make_pool(sender_without_login(environment, takes_any_401)),
                               std::make_unique<Logins>(environment, setup.tasks(), *oauth, vault, make_pool));
  setup.add_turn_tool_finder([source](TurnContext& context) { return source->turns_tools(context); });
  return source;
}

void create(PluginSetup& setup) {
  check_transport(setup.options());
  const std::shared_ptr<Source> source = setup.options().has("url") ? source_on_http(setup) : source_on_stdio(setup);
  setup.add_tool_finder([source] { return source->bots_tools(); });
  setup.add_checkup({"tool server " + setup.options().text("name"), [source] { return source->try_out(); }});
  setup.on_close([source] { return source->close(); });
}

}  // namespace
}  // namespace mcp

/// Adds the tool source `mcp`: the tools of a Model Context Protocol server, over stdio or HTTP.
///
/// A server is started for the first turn, not by `check`. One that does not start is tried again after 0.5 s, doubling
/// to a minute. One that passes `timeout` is told to cancel, and is killed if it answers nothing else within a second.
/// A call in a session that the server has forgotten is sent again in a new one.
///
/// The list of tools is the bot's: it comes from the first process or session, and a change is taken between turns. A
/// name that a provider would refuse is changed, and ends in a digest. If all `max_people` are busy, a call waits for
/// up to `timeout`. A login has a list of its own, which only the turns that it serves get.
void add_mcp_tools(Registry& registry) {
  registry.add_tool_source({
      .name = "mcp",
      .help = "The tools of a Model Context Protocol server, over stdio or HTTP.",
      .options =
          {
              Option::text("name", "The model sees each tool as NAME__TOOL.").required().checked_by(mcp::check_name),
              Option::list_of(Option::text("run", "For stdio: the program and its arguments, which no shell reads.")),
              env_option(),
              Option::url("url", "For HTTP: the server's address.", {"http", "https"}),
              Option::map_of(Option::secret("headers", "Further HTTP headers, such as Authorization.")),
              mcp::oauth_option(),
              Option::path("ca_file", "PEM certificates to trust beside the system's."),
              Option::duration("timeout", "How long one call may take.").defaults_to("60s"),
              Option::duration("start_timeout", "How long the server may take to start and list its tools.")
                  .defaults_to("30s"),
              Option::list_of(Option::text("only", "The tools to offer, by the server's names; by default all.")),
              Option::list_of(Option::text("idempotent", "The tools that may be started again after a crash.")),
              approve_option(),
              Option::list_of(Option::text("preapproved", "The tools that need no consent, whatever `approve` says.")),
              Option::integer(
                  "max_people",
                  "How many people keep a process, or over HTTP a session, of their own; by default 16 or 256.")
                  .between(1, 10'000),
              Option::boolean("shared", "Gives everyone the same process or session, and so each other's state.")
                  .defaults_to("false"),
          },
      .create = mcp::create,
  });
}

}  // namespace confab
