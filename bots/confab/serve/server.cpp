#include "serve/server.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab_stores/stores.hpp>
#include <cstdlib>

#include "base/error_codes.hpp"
#include "base/json_writer.hpp"
#include "base/time.hpp"
#include "bot/channels/services.hpp"
#include "io/server/tls.hpp"

namespace confab::serve {

Server::Server(cli::Program& program, Settings settings, ApiKeys keys)
    : program_(program),
      settings_(std::move(settings)),
      keys_(std::move(keys)),
      desk_({*this, routes_, keys_, metrics_, program.log}, settings_),

      services_(program.environment) {
  std::vector<std::string> names;
  for (const std::filesystem::path& file : settings_.bot_files) {
    const std::string& name =
        bots_.emplace_back(program.environment, load_config(file, program.registry, program.environment)).config().name;
    if (std::ranges::count(names, name) > 0) {
      throw Error(
          Errc::invalid_config,
          fmt::format("{}: another file's bot is called `{}` too; give each its own `name`", file.string(), name));
    }
    names.push_back(name);
  }
  keys_.check_bots(names);
  load_certificate();
}

void Server::load_certificate() {
  if (settings_.tls_certificate.empty()) return;
  tls_ = std::make_shared<server::TlsContext>(settings_.tls_certificate, settings_.tls_key);
  if (listener_) listener_->use_tls(tls_);
}

std::string Server::identify_store(const Config& config) {
  return fmt::format("{} {} {}", config.store->name, config.store_options.fingerprint(),
                     config.store->locate(config.store_setup(environment(), Access::write)));
}

Task<> Server::open_bots() {
  const std::string unstored_prefix = fmt::format("unstored-{:016x}-", environment().random());
  for (const BotService& bot : bots_) {
    const Config& config = bot.config();
    if (stores_.contains(identify_store(config))) continue;
    check_folder_is_free(config);
    StoreSetup setup = config.store_setup(environment(), Access::write);
    setup.node_url = url_;
    std::unique_ptr<Store> store = co_await config.store->open(std::move(setup));
    const auto added = stores_.try_emplace(identify_store(config), std::move(store), make_memory_store(),
                                           unstored_prefix, &environment().workers());
    offer_to_commands(added.first->second, config);
  }
  for (BotService& bot : bots_) {
    ServedStore& store = stores_.at(identify_store(bot.config()));
    store.when_shared([&bot] { bot.let_go_of_idle(); });
    bot.open(store, {url_, unstored_prefix, std::bind_front(&Server::count_turn, this, bot.config().name)});
    bot.start_upkeep();
    bot.keep_indexing();
    services_.spawn([&bot] { return run_services(bot); });
  }
}

void Server::check_folder_is_free(const Config& config) {
  const auto place_of = [this](const Config& each) {
    return each.store->locate(each.store_setup(environment(), Access::write));
  };
  for (const BotService& other : bots_) {
    std::error_code no_folder;
    if (stores_.contains(identify_store(other.config())) &&
        std::filesystem::equivalent(place_of(config), place_of(other.config()), no_folder)) {
      throw Error(Errc::invalid_config,
                  fmt::format("bots `{}` and `{}` both have their store in {}; to share it, give them the same `store`",
                              other.config().name, config.name, place_of(config)));
    }
  }
}

void Server::offer_to_commands(ServedStore& store, const Config& config) {
  const auto path = store_socket::socket_path(*config.store, config.store_setup(environment(), Access::write));
  if (store.is_shared() || !path) return;
  try {
    store_hosts_.emplace_back(environment(), store, *path,
                              [&store] { return std::make_shared<ServedStore::Sharing>(store); });
  } catch (const Error& error) {
    environment().log(LogLevel::warning, fmt::format("commands cannot write while this server runs: {}", error.what()));
  }
}

Task<> Server::start(std::function<void(Routes&, Node&)> add_routes) {
  listener_.emplace(environment(), settings_.address, settings_.max_connections, settings_.limits,
                    [this](server::Exchange& exchange) -> Task<> {
                      if (!has_started_.is_set()) co_await has_started_.wait();
                      co_await desk_.handle(exchange);
                    });
  listener_->use_tls(tls_);
  listener_->use_common_headers(std::bind_front(&FrontDesk::cors_headers_for, &desk_));
  url_ = settings_.advertised_url.empty() ? listening_url() : settings_.advertised_url;
  co_await open_bots();
  warn_if_out_of_reach();

  routes_.add_public("GET", "/healthz", [this](Call& call) { return report_health(call); });
  routes_.add_public("GET", "/metrics", [this](Call& call) { return report_metrics(call); });
  add_routes(routes_, *this);

  has_started_.set();
}

void Server::warn_if_out_of_reach() {
  const bool listens_everywhere = settings_.address.host == "0.0.0.0" || settings_.address.host == "::";
  const bool has_peers = std::ranges::any_of(stores_, [](const auto& entry) { return entry.second.is_shared(); });
  if (!has_peers || !listens_everywhere || !settings_.advertised_url.empty()) return;
  environment().log(LogLevel::warning,
                    fmt::format("other machines cannot relay from {}; give this one's address with --advertise", url_));
}

std::string Server::listening_url() const {
  return fmt::format("{}://{}", tls_ ? "https" : "http", listener_ ? listener_->address().authority() : "");
}

Task<> Server::report_health(Call& call) {
  const bool is_well = co_await health_.stores_answer();
  const std::string body = fmt::format(R"({{"status":"{}"}})", is_well ? "ok" : "store_unreachable");
  co_await call.respond_bytes(is_well ? 200 : 503, "application/json", body);
}

/// It checks the key itself, since a scraper's service key acts for no user.
Task<> Server::report_metrics(Call& call) {
  const server::IncomingRequest request{.headers = call.headers()};
  const Caller holder = co_await keys_.holder(request);
  Metrics::Gauges gauges{.connections = listener_ ? listener_->connections() : 0};
  for (const BotService& bot : bots_) {
    if (holder.user == ApiKeys::anyone ? !holder.may_use(bot.config().name) : !holder.is_admin(bot.config())) {
      throw HttpError(Refusal::permission,
                      "the metrics need a service key for all bots, or the key of an admin of all");
    }
    gauges.running_turns += bot.running_turns();
  }
  for (const store_socket::StoreHost& host : store_hosts_) gauges.commands += host.commands();
  gauges.body_bytes = listener_ ? listener_->body_bytes() : 0;
  gauges.stores_answer = co_await health_.stores_answer();
  co_await call.respond_bytes(200, "text/plain; version=0.0.4; charset=utf-8", metrics_.text(gauges));
}

void Server::reload(BotService& bot, const std::filesystem::path& file) {
  Config config = load_config(file, program_.registry, environment());
  const bool is_renamed = config.name != bot.config().name;
  if (is_renamed || identify_store(config) != identify_store(bot.config())) {
    throw Error(Errc::invalid_config, fmt::format("{}: a reload cannot change `{}`; restart the server for that",
                                                  file.string(), is_renamed ? "name" : "store"));
  }
  bot.reload(std::move(config));
}

void Server::reload() {
  if (!has_started_.is_set() || is_draining_) return;
  const auto succeeds = [this](std::string_view what, const std::function<void()>& load) {
    try {
      load();
      return true;
    } catch (...) {
      environment().log(LogLevel::error,
                        fmt::format("{} stays as it was: {}", what, Error::from(std::current_exception()).what()));
      return false;
    }
  };
  succeeds("the certificate", [this] { load_certificate(); });
  auto file = settings_.bot_files.begin();
  for (BotService& bot : bots_) {
    const std::string what = fmt::format("bot `{}`", bot.config().name);
    const bool is_loaded = succeeds(what, [&] { reload(bot, *file++); });
    metrics_.count_reload(bot.config().name, is_loaded);
    if (is_loaded) environment().log(LogLevel::notice, what + " is reloaded");
  }
}

Task<> Server::drain() {
  is_draining_ = true;
  if (listener_) listener_->stop_accepting();
  if (has_started_.is_set()) {
    environment().log(LogLevel::notice, "draining");
  } else if (listener_) {
    listener_->cancel();
  }
  for (BotService& bot : bots_) bot.wind_down();
  for (store_socket::StoreHost& host : store_hosts_) host.wind_down();

  const Alarm out_of_time(environment().clock(), settings_.drain_time, [this] {
    environment().log(LogLevel::warning,
                      fmt::format("stopping after {}; what is unfinished is taken up at the next start",
                                  format_duration(settings_.drain_time)));
    // Cancelling would close the turns, and lose their answers for good.
    std::_Exit(cli::exit_done);
  });
  if (listener_) co_await listener_->join();
  co_await health_.close();
  for (store_socket::StoreHost& host : store_hosts_) co_await host.join();
  co_await services_.join();
  for (BotService& bot : bots_) co_await bot.close();
  for (auto& [identity, store] : stores_) co_await store.close();
}

void Server::count_turn(std::string_view bot, const Outcome& outcome) {
  metrics_.count_turn(bot, outcome);
  JsonWriter fields;
  fields.begin_object().field("bot", bot).field("user", environment().redact(outcome.owner));
  fields.field("conversation", environment().redact(outcome.conversation)).field("turn", outcome.turn);
  fields.field("status", to_string(outcome.status)).field_if_set("model", outcome.model);
  fields.field("input_tokens", outcome.usage.input_tokens).field("output_tokens", outcome.usage.output_tokens);
  if (outcome.error) {
    fields.field("error", to_string(outcome.error->code()))
        .field("detail", environment().redact(loggable(*outcome.error)));
  }
  program_.log.write_event(outcome.status == Status::failed ? LogLevel::warning : LogLevel::notice, "turn",
                           fields.end_object().take());
}

}  // namespace confab::serve
