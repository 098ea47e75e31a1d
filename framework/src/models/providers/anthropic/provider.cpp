#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <map>
#include <nlohmann/json.hpp>

#include "models/providers/anthropic/decoder.hpp"
#include "models/providers/anthropic/encoder.hpp"
#include "models/providers/catalog.hpp"
#include "models/providers/endpoint.hpp"
#include "models/providers/fitting.hpp"
#include "models/providers/large_messages.hpp"
#include "models/providers/providers.hpp"

namespace confab::anthropic {
namespace {

constexpr const char* name = "anthropic";
constexpr const char* version_header = "anthropic-version";
constexpr const char* current_version = "2026-10-21";
constexpr std::string_view first_version_without_sampling = "2026-10-21";
constexpr std::int64_t least_thinking_budget = 1024;
constexpr std::size_t longest_call_id = 80;
/// A reply that is still paused after this many responses counts as cut short.
constexpr int most_responses = 8;

std::optional<std::string> check_version(const std::string& version) {
  const auto fits = [](char given, char shape) { return shape == '-' ? given == '-' : given >= '0' && given <= '9'; };
  if (std::ranges::equal(version, std::string_view("YYYY-MM-DD"), fits)) return std::nullopt;
  return fmt::format("a version is a date; write {} or 2023-06-01", current_version);
}

/// Refuses at start-up what would make the service refuse every request.
Json checked_fields(const Options& options, const Model& model) {
  Json fields =
      extra_request_fields(options, {"model", "messages", "system", "stream", "tools", "max_tokens", "cache_control"});
  const Json thinking = fields.value("thinking", Json());
  if (thinking.is_object() && thinking.value("type", Json()) == "enabled") {
    const Json budget = thinking.value("budget_tokens", Json());
    if (!budget.is_number_integer() || budget < least_thinking_budget || budget >= model.max_output) {
      options.refuse("options", fmt::format("`budget_tokens` must be at least {} and less than `max_output`, which is "
                                            "{}; change one of them",
                                            least_thinking_budget, model.max_output));
    }
  }
  for (const auto& header : options.map("headers")) {
    if (!boost::iequals(header.first, version_header)) continue;
    options.refuse("headers", fmt::format("confab sets `{}` itself; use the key `version`", version_header));
  }
  return fields;
}

KnownService service_in_version(const std::string& version) {
  KnownService service = service_named("anthropic");
  if (version >= first_version_without_sampling) {
    service.refused_hints.insert(service.refused_hints.end(), {"temperature", "top_p", "top_k"});
  }
  return service;
}

Endpoint make_endpoint(Environment& environment, const Options& options) {
  if (options.text("auth") == "bearer") return {environment, options};
  return {environment, options, "x-api-key", ""};
}

CacheLife cache_life(const std::string& setting) {
  if (setting == "off") return CacheLife::off;
  return setting == "1h" ? CacheLife::one_hour : CacheLife::five_minutes;
}

class MessagesProvider : public Provider {
 public:
  MessagesProvider(Environment& environment, const Model& model, const Options& options)
      : environment_(environment),
        endpoint_(make_endpoint(environment, options)),
        model_(model),
        cache_(cache_life(options.text("cache"))),
        extra_fields_(checked_fields(options, model)),
        version_(options.text("version")),
        fitter_(environment, Protocol::messages, as_hosted_at(endpoint_.host(), service_in_version(version_)), model,
                extra_fields_),
        rules_(with_pdf_limits({.maker = endpoint_.maker(name, model.id),
                                .max_call_id = longest_call_id,
                                .accepts_leading_assistant = false,
                                .max_image_data = service_named("anthropic").max_image_data,
                                .takes_output_format = true,
                                .takes_required_call = true},
                               Protocol::messages, service_at(endpoint_.host()), model, options)),
        catalog_(environment, endpoint_, model.id, "/messages", {{version_header, version_}}) {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }
  Task<std::optional<ModelLimits>> look_up_limits() override { return catalog_.limits(); }
  Task<std::optional<std::int64_t>> look_up_silent_window() override { return catalog_.silent_window(); }
  [[nodiscard]] double cache_write_factor() const override { return cache_ == CacheLife::one_hour ? 2 : 1.25; }

  Task<Reply> generate(ModelCall& call) override {
    return fitter_.generate(call, [this](FittedCall& fitted) { return answer(fitted); });
  }

 private:
  Task<Reply> answer(FittedCall& call) {
    Encoder& encoder = encoders_.try_emplace(model_.max_output, model_, cache_, extra_fields_).first->second;
    if (has_fetched_files(call.request()))
      co_await encode_files_aside(environment_, call.request(), &encoder, wire_form);
    EncodedRequest encoded = encoder.encode(call.request(), call.field_changes());
    const Digest answered = encoded.digest;
    if (!may_pause_) call.send_history_once();
    Decoder decoder(call, reader_, rules_.maker);
    Reply reply;
    for (int responses = 1;; ++responses) {
      HttpRequest request = endpoint_.request("POST", "/messages", std::move(encoded.body));
      request.headers.emplace_back(version_header, version_);
      co_await endpoint_.stream(std::move(request), decoder, call.trace());
      const bool is_whole = decoder.finish_response(reply);
      reply.opaque = {rules_.maker, seal(reply.parts, answered)};
      if (is_whole) break;
      may_pause_ = true;
      if (responses == most_responses) {
        reply.stop = Stop::length;
        break;
      }
      if (call.lacks_history()) throw Error(Errc::stream_broken, "the service paused its reply; try again");
      encoded = encoder.encode(followed_by(call.request(), reply), call.field_changes());
    }
    co_return reply;
  }

  static Request followed_by(Request request, const Reply& paused) {
    request.messages.emplace_back(
        MessageFields{.role = Role::assistant, .parts = paused.parts, .opaque = paused.opaque});
    return request;
  }

  Environment& environment_;
  Endpoint endpoint_;
  const Model& model_;
  CacheLife cache_;
  Json extra_fields_;
  /// Only the service's own tools pause a reply. These fields bring those, and so may a proxy.
  bool may_pause_ = extra_fields_.contains("mcp_servers") || extra_fields_.contains("container");
  /// One for each limit on output that the model has had.
  std::map<std::int64_t, Encoder> encoders_;
  std::string version_;
  Fitter fitter_;
  ProviderRules rules_;
  Catalog catalog_;
  JsonReader reader_;
};

}  // namespace

ProviderType provider_type() {
  std::vector<Option> options = Endpoint::describe("https://api.anthropic.com/v1");
  options.push_back(Option::text("version", "The version of the API, as its date.")
                        .checked_by(check_version)
                        .defaults_to(current_version));
  options.push_back(Option::choice("auth", "How `api_key` is sent.", {"x-api-key", "bearer"}).defaults_to("x-api-key"));
  options.push_back(
      Option::choice("cache", "How long the service caches a prompt.", {"5m", "1h", "off"}).defaults_to("5m"));
  return {.name = name,
          .help = "Anthropic's Messages, which llama.cpp also serves.",
          .options = std::move(options),
          .create = [](Environment& environment, const Model& model, const Options& given) {
            return std::make_unique<MessagesProvider>(environment, model, given);
          }};
}

}  // namespace confab::anthropic
