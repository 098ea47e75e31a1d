#include "commands/gateway.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/split.hpp>

#include "console/output.hpp"
#include "gateway/server/server.hpp"
#include "program/signals.hpp"
#include "server/access.hpp"
#include "support/strings.hpp"

namespace confab::cli {
namespace {

constexpr const char* keys_variable = "CONFAB_GATEWAY_KEYS";

server::KeyRing read_keys(Environment& environment) {
  std::vector<std::string> entries;
  boost::split(entries, environment.variable(keys_variable).value_or(""), [](char c) { return c == ','; });
  server::KeyRing keys;
  for (const std::string& entry : entries) {
    if (is_blank(entry)) continue;
    if (const auto fault = server::fault_in_key(trimmed(entry)))
      throw Error(Errc::invalid_config, fmt::format("{} {}", keys_variable, *fault));
    environment.hide(trimmed(entry));
    keys.add(trimmed(entry));
  }
  return keys;
}

Task<> announce_and_wait(const gateway::Server& server, Signal& stopped) {
  write_out(fmt::format("listening on {}\n", server.url()));
  co_await stopped.wait();
}

}  // namespace

Task<int> run_gateway(Program& program, GatewayArguments arguments) {
  Environment& environment = program.environment;
  server::KeyRing keys = read_keys(environment);
  if (keys.empty() && !server::is_loopback(arguments.settings.address.host)) {
    complain(fmt::format("without keys the gateway listens on loopback only; set {}, or use --listen 127.0.0.1:{}",
                         keys_variable, arguments.settings.address.port));
    co_return exit_usage;
  }
  Config config = load_config(arguments.bot_file, program.registry, environment, ConfigUse::gateway);

  Signal stopped;
  const StopOnSignal stop(environment, [&stopped] { stopped.set(); });
  gateway::Server server(environment, std::move(config), arguments.settings, std::move(keys));
  const std::optional<Error> failure = co_await attempt(announce_and_wait(server, stopped));
  co_await server.close();
  if (failure) throw Error(*failure);
  co_return exit_done;
}

}  // namespace confab::cli
