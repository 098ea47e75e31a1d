#include "arguments/syntax.hpp"
#include "commands/gateway.hpp"
#include "commands/serve.hpp"

namespace confab::cli {
namespace {

void add_serve(Commands& commands) {
  auto [syntax, arguments] = commands.add("serve", run_serve, "Run a bot's channels until it is stopped",
                                          R"(Example:
  confab serve bot.yaml)");
  syntax.bot_file(arguments.bot_file);
}

void add_gateway(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("gateway", run_gateway, "Offer a file's models over a WebSocket that can resume",
                   R"(Clients connect to /v1/stream with one of the comma-separated keys in CONFAB_GATEWAY_KEYS.
Without keys it listens on loopback only. It keeps no history, and uses only the file's models.

Examples:
  confab gateway bot.yaml
  CONFAB_GATEWAY_KEYS=$KEY1,$KEY2 confab gateway bot.yaml --listen 0.0.0.0:8700)");
  gateway::Settings& settings = arguments.settings;
  syntax.bot_file(arguments.bot_file);
  syntax.listen(settings.address);
  syntax.duration("--abandon-after", settings.rules.abandon_after, "How long a turn outlives its client (default: 5m)");
  syntax.duration("--expire-after", settings.rules.expire_after, "How long an unused session is kept (default: 5m)");
  syntax.count("--max-sessions", settings.max_sessions, 100'000, "The most sessions for each key (default: 1024)");
  syntax.count("--max-connections", settings.max_connections, 100'000, "The most connections (default: 2048)");
}

}  // namespace

void add_server_commands(Commands& commands) {
  add_serve(commands);
  add_gateway(commands);
}

}  // namespace confab::cli
