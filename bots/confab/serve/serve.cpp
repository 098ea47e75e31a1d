#include "serve/serve.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <csignal>

#include "console/output.hpp"
#include "io/server/own_key.hpp"
#include "program/signals.hpp"
#include "serve/server.hpp"

namespace confab::serve {
namespace {

std::optional<std::string> usage_fault(const Settings& settings, const ApiKeys& keys) {
  if (settings.no_auth && !keys.empty())
    return fmt::format("--no-auth would ignore the keys in {}; leave out one of the two", ApiKeys::variable);
  if (settings.no_auth && !settings.allowed_origins.empty()) {
    return "with --no-auth, --allow-origin would give all of the bot to any script on that site; leave out --no-auth "
           "and send a key, or list the site under `visitors` in the bot's file";
  }
  if (keys.empty() && !server::is_loopback(settings.address.host)) {
    return fmt::format("without keys the server listens on loopback only; set {}, or use --listen 127.0.0.1:{}",
                       ApiKeys::variable, settings.address.port);
  }
  if (settings.tls_certificate.empty() != settings.tls_key.empty()) return "give both --tls-cert and --tls-key";
  if (settings.limits.body_bytes > settings.limits.body_memory) return "raise --max-body-memory to at least --max-body";
  return std::nullopt;
}

Task<> serve_until_stopped(cli::Program& program, Server& server, const ServeArguments& arguments,
                           const std::optional<server::OwnKey>& own, Signal& stopped) {
  program.log.use_json();
  co_await server.start(arguments.add_routes);
  write_out(fmt::format("listening on {}\n", server.listening_url()));
  program.environment.log(LogLevel::notice, "listening on " + server.listening_url());
  if (own) {
    program.environment.log(own->file.empty() ? LogLevel::warning : LogLevel::notice,
                            own->directions(ApiKeys::variable));
    // A browser sends no fragment, so the key is in no request's address.
    write_to_terminal(fmt::format("\nOpen this link to sign in, and keep it to yourself:\n{}/#key={}\n\n",
                                  server.listening_url(), own->key));
  }
  co_await stopped.wait();
}

}  // namespace

Task<int> run_serve(cli::Program& program, ServeArguments arguments) {
  ApiKeys keys(program.environment);
  // The default for one body shrinks, down to 32 MiB, to fit a smaller --max-body-memory.
  server::RequestLimits& bodies = arguments.settings.limits;
  if (bodies.body_bytes == default_body_bytes)
    bodies.body_bytes = std::clamp(bodies.body_memory, 32 * limits::mib, default_body_bytes);
  if (const std::optional<std::string> fault = usage_fault(arguments.settings, keys)) {
    cli::complain(*fault);
    co_return cli::exit_usage;
  }
  std::optional<server::OwnKey> own;
  if (keys.empty() && !arguments.settings.no_auth) {
    own = server::OwnKey::obtain(program.environment, "serve");
    keys.add_own(own->key);
  }
  Server server(program, arguments.settings, std::move(keys));
  Signal stopped;
  const cli::StopOnSignal stop(program.environment, [&stopped] { stopped.set(); });
  const cli::SignalWatch hangup(program.environment, {SIGHUP}, [&server](int) { server.reload(); });

  const std::optional<Error> failure = co_await attempt(serve_until_stopped(program, server, arguments, own, stopped));
  const std::optional<Error> failure_to_close = co_await attempt(server.drain());
  if (failure || failure_to_close) throw Error(failure ? *failure : *failure_to_close);
  co_return cli::exit_done;
}

}  // namespace confab::serve
