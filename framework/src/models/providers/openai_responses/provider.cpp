#include <nlohmann/json.hpp>

#include "models/providers/catalog.hpp"
#include "models/providers/large_messages.hpp"
#include "models/providers/openai_responses/exchange.hpp"
#include "models/providers/providers.hpp"

namespace confab::openai_responses {
namespace {

constexpr const char* name = "openai-responses";
constexpr std::size_t max_call_id = 64;

Settings read_settings(const Options& options) {
  const std::string state = options.text("state");
  Settings settings{.over_socket = options.text("transport") == "websocket",
                    .background = options.boolean("background")};
  if (state != "replay") settings.state = state == "chain" ? StateMode::chain : StateMode::conversation;
  settings.store = settings.state != StateMode::replay;

  if (settings.background && settings.over_socket) {
    options.refuse("background", "a socket has no background mode; leave this out, or use transport: http");
  }
  if (options.has("store") && options.boolean("store") != settings.store) {
    if (settings.state != StateMode::chain || !settings.over_socket) {
      options.refuse("store", settings.store
                                  ? "only a chain with transport: websocket works unstored; else use state: replay"
                                  : "state: replay stores nothing; leave this out, or use state: chain");
    }
    settings.store = false;
  }
  return settings;
}

Json read_extra_fields(const Options& options) {
  Json fields = extra_request_fields(options, {"model", "input", "instructions", "stream", "store", "background",
                                               "previous_response_id", "conversation", "type", "stream_id"});
  if (fields.contains("tools") && !fields["tools"].is_array()) {
    options.refuse("options", "`tools` must be a list of the service's own tools, such as [{type: web_search}]");
  }
  return fields;
}

class ResponsesProvider : public Provider {
 public:
  ResponsesProvider(Environment& environment, const Model& model, const Options& options)
      : client_{environment, read_settings(options), Endpoint(environment, options),
                Encoder(model, read_extra_fields(options))},
        fitter_(environment, Protocol::responses,
                as_hosted_at(client_.endpoint.host(), service_at(client_.endpoint.host(), "openai")), model,
                read_extra_fields(options)),
        rules_(with_pdf_limits({.maker = client_.endpoint.maker(name, model.id),
                                .max_call_id = max_call_id,
                                .takes_output_format = true,
                                .takes_required_call = true},
                               Protocol::responses, service_at(client_.endpoint.host()), model, options)),
        catalog_(environment, client_.endpoint, model.id, "/responses"),
        model_(model),
        extra_fields_(read_extra_fields(options)),
        encoded_output_(model.max_output) {
    client_.maker = rules_.maker;
  }

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }
  Task<std::optional<ModelLimits>> look_up_limits() override { return catalog_.limits(); }
  Task<std::optional<std::int64_t>> look_up_silent_window() override { return catalog_.silent_window(); }
  Task<Reply> generate(ModelCall& call) override {
    if (std::exchange(encoded_output_, model_.max_output) != model_.max_output)
      client_.encoder = Encoder(model_, extra_fields_);
    return fitter_.generate(call, [this](FittedCall& fitted) {
      return has_fetched_files(fitted.request()) ? exchange_with_files(fitted) : exchange(client_, fitted);
    });
  }
  Task<> delete_remote(std::string object) override { return client_.service.remove(std::move(object)); }
  Task<> close() override { return client_.sockets.close(); }

 private:
  Task<Reply> exchange_with_files(FittedCall& call) {
    co_await encode_files_aside(client_.environment, call.request(), &client_.encoder, Encoder::make_wire_form);
    co_return co_await exchange(client_, call);
  }

  Client client_;
  Fitter fitter_;
  ProviderRules rules_;
  Catalog catalog_;
  const Model& model_;
  Json extra_fields_;
  /// The `max_output` for which the encoder was made.
  std::int64_t encoded_output_;
};

}  // namespace

ProviderType provider_type() {
  std::vector<Option> options = Endpoint::describe("https://api.openai.com/v1");
  options.push_back(Option::choice("state", "Whether each request has the whole history, or builds on the service's.",
                                   {"replay", "chain", "conversation"})
                        .defaults_to("replay"));
  options.push_back(Option::choice("transport", "How requests travel.", {"http", "websocket"}).defaults_to("http"));
  options.push_back(
      Option::boolean("background", "Resume a reply after a lost connection or a crash.").defaults_to("false"));
  options.push_back(Option::boolean("store", "With `false`, a chain over a socket lives only in that socket's cache."));
  return {.name = name,
          .help = "OpenAI's Responses API.",
          .options = std::move(options),
          .create = [](Environment& environment, const Model& model, const Options& given) {
            return std::make_unique<ResponsesProvider>(environment, model, given);
          }};
}

}  // namespace confab::openai_responses
