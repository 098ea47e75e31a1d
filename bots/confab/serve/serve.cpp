#include "serve/serve.hpp"

#include <fmt/format.h>

#include <csignal>

#include "console/output.hpp"
#include "program/signals.hpp"
#include "serve/server.hpp"

namespace confab::serve {
namespace {

std::optional<std::string> usage_fault(const Settings& settings, const ApiKeys& keys) {
  if (keys.empty() && !server::is_loopback(settings.address.host)) {
    return fmt::format("without keys the server listens on loopback only; set {}, or use --listen 127.0.0.1:{}",
                       ApiKeys::variable, settings.address.port);
  }
  if (settings.tls_certificate.empty() != settings.tls_key.empty()) return "give both --tls-cert and --tls-key";
  if (settings.limits.body_bytes > settings.limits.body_memory) return "raise --max-body-memory to at least --max-body";
  return std::nullopt;
}

Task<> serve_until_stopped(cli::Program& program, Server& server, const ServeArguments& arguments, Signal& stopped) {
  program.log.use_json();
  co_await server.start(arguments.add_routes);
  write_out(fmt::format("listening on {}\n", server.listening_url()));
  program.environment.log(LogLevel::notice, "listening on " + server.listening_url());
  co_await stopped.wait();
}

}  // namespace

Task<int> run_serve(cli::Program& program, ServeArguments arguments) {
  ApiKeys keys(program.environment);
  if (const std::optional<std::string> fault = usage_fault(arguments.settings, keys)) {
    cli::complain(*fault);
    co_return cli::exit_usage;
  }
  Server server(program, arguments.settings, std::move(keys));
  Signal stopped;
  const cli::StopOnSignal stop(program.environment, [&stopped] { stopped.set(); });
  const cli::SignalWatch hangup(program.environment, {SIGHUP}, [&server](int) { server.reload(); });

  const std::optional<Error> failure = co_await attempt(serve_until_stopped(program, server, arguments, stopped));
  const std::optional<Error> failure_to_close = co_await attempt(server.drain());
  if (failure || failure_to_close) throw Error(failure ? *failure : *failure_to_close);
  co_return cli::exit_done;
}

}  // namespace confab::serve
