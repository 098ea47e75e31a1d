#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/time.hpp"
#include "config/config.hpp"
#include "models/providers/endpoint.hpp"
#include "models/providers/gateway/generation.hpp"
#include "models/providers/providers.hpp"

namespace confab::gateway_client {
namespace {

constexpr const char* name = "gateway";
constexpr Duration longest_ping_interval = std::chrono::seconds(20);
constexpr Duration patience_for_catalog = std::chrono::seconds(3);
/// Each may be paid for, so a gateway that keeps losing replies is not asked for ever.
constexpr int max_lost_replies = 3;

std::optional<Ticket> read_ticket(const Json& stored) {
  if (!stored.is_object()) return std::nullopt;
  return Ticket{stored.value("session_id", ""), stored.value("request_id", ""),
                stored.value("first_seq", std::int64_t{0})};
}

Json write_ticket(const Ticket& ticket) {
  return {{"session_id", ticket.session_id}, {"request_id", ticket.request_id}, {"first_seq", ticket.first_seq}};
}

/// Nothing if the address does not end in `/stream`.
std::optional<std::string> catalog_url(std::string url) {
  constexpr std::string_view stream = "/stream";
  const std::size_t path_end = std::min(url.find('?'), url.size());
  if (!std::string_view(url).substr(0, path_end).ends_with(stream)) return std::nullopt;
  return url.replace(path_end - stream.size(), stream.size(), "/catalog").replace(0, std::size("ws") - 1, "http");
}

std::string more_fields(const Options& options, const gateway::Frames& frames) {
  for (const std::string& own : frames.turn_start_fields()) extra_request_fields(options, {own});
  return dump_json(extra_request_fields(options, {}));
}

/// Reads `PROVIDER/MODEL`, where the model may hold further slashes, or a model alone.
std::pair<std::string, std::string> provider_and_model(const std::string& id) {
  const std::size_t slash = id.find('/');
  if (slash == std::string::npos) return {"auto", id};
  return {id.substr(0, slash), id.substr(slash + 1)};
}

class GatewayProvider : public Provider {
 public:
  GatewayProvider(Environment& environment, const Model& model, const Options& options)
      : endpoint_(environment, options),
        frames_(options),
        sessions_(environment, endpoint_, frames_),
        client_{.environment = environment,
                .frames = frames_,
                .sessions = sessions_,
                .provider = provider_and_model(model.id).first,
                .model = provider_and_model(model.id).second,
                .max_output = model.max_output,
                .more_fields = more_fields(options, frames_),
                .patience = {options.duration("ping_interval"), options.duration("idle_timeout")},
                .reconnect_timeout = options.duration("reconnect_timeout")},
        fitter_(environment, Protocol::gateway, service_named("generic"), model, extra_request_fields(options, {})),
        rules_{.maker = endpoint_.maker(name, model.id)},
        is_max_output_given_(options.has("max_output")) {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }

  Task<Reply> generate(ModelCall& call) override {
    return fitter_.generate(call, [this](FittedCall& fitted) { return answer(fitted); });
  }

  Task<std::optional<ModelLimits>> look_up_limits() override {
    std::optional<ModelLimits> limits;
    for (const gateway::CatalogEntry& entry : co_await fetch_catalog()) {
      if (client_.provider != gateway::automatic && client_.provider != entry.provider) continue;
      if (client_.model != gateway::automatic && client_.model != entry.model) continue;
      const ModelLimits known = limits.value_or(ModelLimits{.vision = false, .tools = false});
      limits = {std::max(known.max_context, entry.max_context), known.vision || entry.vision,
                known.tools || entry.tools};
    }
    if (limits && !is_max_output_given_) {
      // The gateway counts the answer against the window, so it must be asked for what the bot leaves room for.
      client_.max_output = default_max_output(limits->max_context);
    }
    co_return limits;
  }

  Task<> close() override { return sessions_.close(); }

 private:
  Task<Reply> answer(FittedCall& call) {
    Continuity* const continuity = call.continuity();
    std::optional<Ticket> ticket = continuity != nullptr ? read_ticket(continuity->take_ticket()) : std::nullopt;
    Sessions::Loan session = ticket ? sessions_.claim(ticket->session_id) : sessions_.take_idle();
    bool was_idle = !ticket && session;

    for (int lost = 0;; session = nullptr, was_idle = false) {
      if (!session) {
        ticket.reset();
        session = co_await sessions_.open(call.trace());
      }
      if (!ticket) {
        ticket = Ticket{session->id, new_request_id(), session->next_seq};
        if (continuity != nullptr) co_await continuity->save_ticket(write_ticket(*ticket));
      }
      Generation generation(client_, session, *ticket, call);
      if (std::optional<Reply> reply = co_await generation.run()) co_return std::move(*reply);

      // That an idle session has expired is no news.
      if (was_idle && !generation.has_begun()) continue;
      call.reset();
      report_loss(generation.loss(), ++lost);
    }
  }

  [[nodiscard]] std::string new_request_id() const {
    return fmt::format("{:016x}{:016x}", client_.environment.random(), client_.environment.random());
  }

  void report_loss(const std::string& how, int lost) const {
    if (lost < max_lost_replies) {
      client_.environment.log(LogLevel::warning, fmt::format("a reply was lost, since {}; starting afresh", how));
      return;
    }
    Error error(Errc::stream_broken,
                fmt::format("{} lost the reply {} times, last since {}; try again later", endpoint_.host(), lost, how));
    error.set_retryable(false);
    throw Error(error);
  }

  Task<std::vector<gateway::CatalogEntry>> fetch_catalog() {
    HttpRequest request = endpoint_.request("GET", "");
    const std::optional<std::string> url = catalog_url(request.url);
    if (!url) co_return std::vector<gateway::CatalogEntry>();
    request.url = *url;
    request.idle_timeout = std::min(request.idle_timeout, patience_for_catalog);
    std::string body;
    try {
      const std::unique_ptr<HttpResponse> response = co_await endpoint_.send(request);
      body = co_await response->read_all(limits::stream_event_bytes, request.idle_timeout);
    } catch (const Error& error) {
      if (error.code() != Errc::not_found && error.code() != Errc::request_refused) throw;
    }
    co_return frames_.read_catalog(body);
  }

  Endpoint endpoint_;
  gateway::Frames frames_;
  Sessions sessions_;
  Client client_;
  Fitter fitter_;
  ProviderRules rules_;
  bool is_max_output_given_;
};

std::optional<std::string> check_ping_interval(const std::string& value) {
  if (parse_duration(value).value_or(Duration(0)) <= longest_ping_interval) return std::nullopt;
  return fmt::format("a gateway expects a ping at least every {}; lower it", format_duration(longest_ping_interval));
}

}  // namespace

ProviderType provider_type() {
  std::vector<Option> options = Endpoint::describe("wss://gateway.vaktex.com/vaktex/v1/stream", {"ws", "wss"});

  options.push_back(Option::duration("ping_interval", "The time between pings, and that a pong may take.")
                        .defaults_to("10s")
                        .checked_by(check_ping_interval));
  options.push_back(Option::duration("reconnect_timeout", "How long to keep trying after a drop.").defaults_to("5m"));
  options.push_back(gateway::Frames::describe_rename());
  return {.name = name,
          .help = "A model gateway behind one WebSocket, whose replies outlive a drop or a crash.",
          .options = std::move(options),
          .finds_limits = true,
          .create = [](Environment& environment, const Model& model, const Options& given) {
            return std::make_unique<GatewayProvider>(environment, model, given);
          }};
}

}  // namespace confab::gateway_client
