#include <confab/async.hpp>
#include <map>

#include "models/providers/catalog.hpp"
#include "models/providers/endpoint.hpp"
#include "models/providers/fitting.hpp"
#include "models/providers/large_messages.hpp"
#include "models/providers/openai_chat/decoder.hpp"
#include "models/providers/openai_chat/encoder.hpp"
#include "models/providers/providers.hpp"

namespace confab::openai_chat {
namespace {

constexpr const char* name = "openai-chat";
constexpr std::size_t always_fitting_bytes = 1024;

std::vector<std::string> dialect_names() {
  std::vector<std::string> names{"auto", "generic"};
  for (const KnownService& service : known_services()) {
    if (!service.domains.empty()) names.emplace_back(service.name);
  }
  return names;
}

class ChatProvider : public Provider {
 public:
  ChatProvider(Environment& environment, const Model& model, const Options& options)
      : environment_(environment),
        endpoint_(environment, options),
        model_(model),
        extra_fields_(extra_request_fields(options, {"model", "messages", "stream", "tools", "n"})),
        service_(options.text("dialect") == "auto" ? service_at(endpoint_.host())
                                                   : service_named(options.text("dialect"))),
        fitter_(environment, Protocol::chat, service_, model, extra_fields_),
        rules_(with_pdf_limits({.maker = endpoint_.maker(name, model.id),
                                .max_image_data = service_.max_image_data,
                                .takes_output_format = true,
                                .takes_required_call = true},
                               Protocol::chat, service_, model, options)),
        catalog_(environment, endpoint_, model.id, "/chat/completions") {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }
  Task<std::optional<ModelLimits>> look_up_limits() override { return catalog_.limits(); }
  Task<std::optional<std::int64_t>> look_up_silent_window() override { return catalog_.silent_window(); }

  Task<Reply> generate(ModelCall& call) override {
    return fitter_.generate(call, [this](FittedCall& fitted) { return complete(fitted); });
  }

 private:
  Task<Reply> complete(FittedCall& call) {
    const Encoder& encoder =
        encoders_.try_emplace({call.quirks(), model_.max_output}, model_, call.quirks(), extra_fields_).first->second;
    if (has_fetched_files(call.request())) {
      co_await encode_files_aside(environment_, call.request(), &encoder,
                                  [&encoder](const Message& message) { return encoder.encode(message); });
    }
    std::string body = encoder.encode(call.request(), call.field_changes());
    call.send_history_once();
    Decoder decoder(call, reader_, rules_.maker);
    const bool may_overflow = body.size() > always_fitting_bytes && service_.domains.empty();
    const std::optional<Error> error = co_await attempt(
        endpoint_.stream(endpoint_.request("POST", "/chat/completions", std::move(body)), decoder, call.trace()));
    if (!error) co_return decoder.finish();
    if (may_overflow && error->code() == Errc::stream_broken && !decoder.has_chunks()) {
      const std::optional<Error> cause = co_await attempt(ask_for_one_token(encoder.encode(call.request(), "")));
      if (cause && cause->code() == Errc::context_overflow) throw Error(*cause);
    }
    throw Error(*error);
  }

  /// llama-cpp-python begins its stream before it looks at the request, and then can only hang up. Asked for no stream,
  /// it says what is wrong.
  Task<> ask_for_one_token(std::string body) const {
    Json fields = parse_json(body);
    fields.erase("stream_options");
    fields["stream"] = false;
    fields[fields.contains("max_completion_tokens") ? "max_completion_tokens" : "max_tokens"] = 1;
    const HttpRequest request = endpoint_.request("POST", "/chat/completions", dump_json(fields));
    co_await endpoint_.send(request);
  }

  Environment& environment_;
  Endpoint endpoint_;
  const Model& model_;
  Json extra_fields_;
  const KnownService& service_;
  Fitter fitter_;
  /// One for each set of quirks that the service has been thought to have, and each limit on output.
  std::map<std::pair<Quirks, std::int64_t>, Encoder> encoders_;
  ProviderRules rules_;
  Catalog catalog_;
  JsonReader reader_;
};

}  // namespace

ProviderType provider_type() {
  std::vector<Option> options = Endpoint::describe("https://api.openai.com/v1");
  options.push_back(Option::choice("dialect", "Whose quirks to follow; `auto` goes by the host.", dialect_names())
                        .defaults_to("auto"));
  return {.name = name,
          .help = "OpenAI's Chat Completions, which Ollama, llama.cpp, vLLM and OpenRouter also serve.",
          .options = std::move(options),
          .create = [](Environment& environment, const Model& model, const Options& given) {
            return std::make_unique<ChatProvider>(environment, model, given);
          }};
}

}  // namespace confab::openai_chat
