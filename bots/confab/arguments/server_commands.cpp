#include "arguments/syntax.hpp"
#include "commands/pair.hpp"
#include "config/visitors.hpp"
#include "gateway/command.hpp"
#include "io/net/url.hpp"
#include "openai/routes.hpp"
#include "serve/serve.hpp"
#include "web/web.hpp"

namespace confab::cli {
namespace {

std::string checked_url(std::string url) {
  Url::parse(url);
  while (url.ends_with('/')) url.pop_back();
  return url;
}

void add_serve(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("serve", serve::run_serve, "Offer bots by OpenAI's API, a web page and their channels",
                   R"(It makes a key, keeps it in ~/.local/state/confab/serve.key, listens on loopback only, and shows
a terminal a link that signs in. For other users and machines, CONFAB_API_KEYS holds comma-separated
USER:KEY pairs. USER:KEY@BOT+BOT limits a key to some bots, and *:KEY acts for the user in a
Confab-User header.
SIGHUP reloads the files, and SIGTERM lets running turns finish.

Examples:
  confab serve bot.yaml
  CONFAB_API_KEYS=ana:$KEY confab serve support.yaml sales.yaml --listen 0.0.0.0:8600)");
  arguments.add_routes = [](serve::Routes& routes, serve::Node& node) {
    openai::add_routes(routes, node);
    web::add_web_routes(routes, node);
  };
  serve::Settings& settings = arguments.settings;
  syntax.bot_files(settings.bot_files);
  syntax.listen(settings.address);
  syntax.flag("--no-auth", settings.no_auth, "Ask for no key, so that any program on this machine may use it");
  syntax.value(
      "--allow-origin", "ORIGIN", "Let pages of this site call with a key (CORS); may be repeated",
      [&settings](const std::string& origin) {
        if (const auto fault = fault_in_origin(origin)) throw Error(Errc::invalid_input, "--allow-origin: " + *fault);
        settings.allowed_origins.push_back(plain_origin(origin));
      },
      Syntax::Count::any);
  syntax.flag("--keep-chats", settings.keeps_chats,
              "Store chat completions as conversations, so chat UIs get a memory");
  syntax.value("--advertise", "URL", "Where other nodes reach this one (default: where it listens)",
               [&settings](const std::string& url) { settings.advertised_url = checked_url(url); });
  syntax.text("--tls-cert", "FILE", settings.tls_certificate, "Serve HTTPS with this PEM certificate chain");
  syntax.text("--tls-key", "FILE", settings.tls_key, "The certificate's private key");
  syntax.count("--requests-per-minute", settings.requests_per_minute, 10'000'000,
               "The most for each user (default: 600)");
  syntax.count("--max-connections", settings.max_connections, 100'000, "The most connections (default: 10000)");
  syntax.count("--max-body", settings.limits.body_bytes, limits::line_bytes,
               "The most bytes in a request's body (default: 92274688)");
  syntax.count("--max-body-memory", settings.limits.body_memory, limits::mib * limits::mib,
               "The most bytes in all requests' bodies together (default: 268435456)");
  syntax.duration("--client-timeout", settings.limits.patience, "For a client to send or receive (default: 30s)");
  syntax.duration("--drain-timeout", settings.drain_time, "For running turns to finish after SIGTERM (default: 60s)");
}

void add_gateway(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("gateway", run_gateway, "Offer a file's models over a WebSocket that can resume",
                   R"(Clients connect to /v1/stream with one of the comma-separated keys in CONFAB_GATEWAY_KEYS.
Without those it makes one, keeps it in ~/.local/state/confab/gateway.key, and listens on loopback
only. It keeps no history, and uses only the file's models.

Examples:
  confab gateway bot.yaml
  CONFAB_GATEWAY_KEYS=$KEY1,$KEY2 confab gateway bot.yaml --listen 0.0.0.0:8700)");
  gateway::Settings& settings = arguments.settings;
  syntax.bot_file(arguments.bot_file);
  syntax.listen(settings.address);
  syntax.flag("--no-auth", arguments.no_auth, "Ask for no key, so that any program on this machine may use it");
  syntax.duration("--abandon-after", settings.rules.abandon_after, "How long a turn outlives its client (default: 5m)");
  syntax.duration("--expire-after", settings.rules.expire_after, "How long an unused session is kept (default: 5m)");
  syntax.count("--max-sessions", settings.max_sessions, 100'000, "The most sessions for each key (default: 1024)");
  syntax.count("--max-connections", settings.max_connections, 100'000, "The most connections (default: 2048)");
}

void add_pair(Commands& commands) {
  auto [syntax, arguments] = commands.add(
      "pair", run_pair, "Admit someone to the bot's channels",
      R"(A stranger who writes to the bot gets a code that holds for an hour. This works beside `confab serve`.

Examples:
  confab pair bot.yaml                           lists who is asking and who is admitted
  confab pair bot.yaml K7QM2XWD
  confab pair bot.yaml --revoke telegram:123456)");
  syntax.bot_file(arguments.bot_file);
  syntax.text("CODE", " ", arguments.code_or_id, "Their code, or a person's or group's id such as telegram:123456");
  syntax.id("--revoke", "ID", arguments.revoked, "Take back this admission");
}

}  // namespace

void add_server_commands(Commands& commands) {
  add_serve(commands);
  add_pair(commands);
  add_gateway(commands);
}

}  // namespace confab::cli
