#include <algorithm>
#include <cmath>
#include <confab/multipart.hpp>
#include <confab/registry.hpp>
#include <confab/testing/fake_environment.hpp>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/span.hpp"
#include "config/builtins.hpp"
#include "config/config.hpp"
#include "fuzz/target.hpp"
#include "http/request_form.hpp"
#include "io/net/http_parser.hpp"
#include "io/net/url.hpp"
#include "io/server/form.hpp"
#include "io/tracing/otlp.hpp"
#include "mcp/discovery.hpp"
#include "models/embeddings/client.hpp"
#include "models/transcription/client.hpp"

namespace confab::fuzz {
namespace {

/// The text is its body, and each of its headers too.
class CannedResponse : public HttpResponse {
 public:
  explicit CannedResponse(std::string text) : text_(std::move(text)) {}

  [[nodiscard]] int status() const override { return 200; }
  [[nodiscard]] std::optional<std::string_view> header(std::string_view /*name*/) const override { return text_; }
  Task<std::string_view> read(Duration /*patience*/) override {
    co_return std::exchange(is_read_, true) ? std::string_view() : text_;
  }

 private:
  std::string text_;
  bool is_read_ = false;
};

/// Gives every request the same answer, and opens no socket.
class CannedNetwork : public Network {
 public:
  explicit CannedNetwork(std::string_view answer) : answer_(answer) { environment.given_network = this; }

  Task<std::unique_ptr<HttpResponse>> send(const HttpRequest& request) override {
    urls.push_back(request.url);
    co_return std::make_unique<CannedResponse>(answer_);
  }
  Task<Upgrade> open_websocket(const HttpRequest& /*request*/, std::size_t /*max_message_bytes*/) override {
    throw Error(Errc::network, "there are no WebSockets here");
  }

  testing::FakeEnvironment environment;
  std::vector<std::string> urls;

 private:
  std::string answer_;
};

Config bot_with(const std::string& yaml, testing::FakeEnvironment& environment) {
  static const Registry registry = [] {
    Registry builtins;
    add_builtins(builtins);
    return builtins;
  }();
  const std::string base =
      "store: memory\nmodels: {main: {provider: openai-chat, url: 'https://m.example/v1', model: m}}\n";
  return parse_config(base + yaml, "/nowhere/bot.yaml", registry, environment);
}

bool fuzz_embeddings(std::string_view input) {
  CannedNetwork network(input);
  const Config config = bot_with("embeddings: {url: 'https://e.example/v1', model: m}", network.environment);
  EmbeddingClient client(network.environment, config.embeddings.value_or(Options()));
  const std::vector<std::string> texts{"a", "b"};
  const auto answer = unless_refused([&] { return network.environment.run(client.embed(texts, EmbedAs::query)); });
  if (!answer) return false;
  require(answer->vectors.size() == texts.size(), "each text has a vector");
  for (const Embedding& vector : answer->vectors) {
    double squares = 0;
    for (const double number : vector) squares += number * number;
    require(vector.size() == client.size() && std::abs(squares - 1) < 1e-3, "vectors are of one size and of length 1");
  }
  return true;
}

bool fuzz_transcript(std::string_view input) {
  CannedNetwork network(input);
  const Config config = bot_with("transcription: {url: 'https://t.example/v1', model: m}", network.environment);
  const TranscriptionClient client(network.environment, config.transcription.value_or(Options()));
  const auto heard =
      unless_refused([&] { return network.environment.run(client.transcribe(silent_voice_note(), {})); });
  if (!heard) return false;
  require(is_utf8(heard->text), "a transcript is UTF-8");
  require(heard->seconds.value_or(1) > 0 && heard->tokens.value_or(Usage()).output_tokens >= 0, "no bill is negative");
  return !heard->text.empty();
}

bool fuzz_oauth_challenge(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  std::string quoted;
  for (const char byte : text) quoted.append(byte == '"' || byte == '\\' ? "\\" : "").push_back(byte);
  const auto within =
      mcp::Challenge::in(CannedResponse("Basic realm=\"" + quoted + "\", Bearer error=\"" + quoted + '"'));
  require(within && within->error == text && within->scopes.empty(), "quoted words are only a value");

  const std::optional<mcp::Challenge> challenge = mcp::Challenge::in(CannedResponse(std::string(input)));
  if (!challenge) return false;
  for (const std::string& scope : challenge->scopes)
    require(!scope.empty() && scope.find(' ') == std::string::npos && is_utf8(scope), "a scope is one word");
  return true;
}

/// The input is the metadata of both the MCP server and its authorization server.
bool fuzz_oauth_metadata(std::string_view input) {
  CannedNetwork network(input);
  const mcp::OAuthSettings settings{.name = "notes", .server = {.url = "https://notes.example/mcp"}};
  const auto authority = unless_refused([&] {
    return network.environment.run(mcp::discover_authority(network.environment, settings, mcp::Challenge()));
  });
  if (authority) {
    require(Url::parse(authority->resource).host == "notes.example", "a token is asked for this server alone");
    network.urls.insert(network.urls.end(), {authority->authorization_endpoint, authority->token_endpoint,
                                             authority->registration_endpoint, authority->revocation_endpoint});
  }
  for (const std::string& text : network.urls) {
    const std::optional<Url> url = unless_refused([&text] { return Url::parse(text); });
    require(!url || (url->secure && url->host != "localhost" && url->host != "127.0.0.1" && url->host != "::1"),
            "a server elsewhere leads only to https, and not to this machine");
  }
  return authority && !authority->resource_scopes.empty();
}

/// The input is a list of a tool's `url` and a call's arguments.
bool fuzz_http_tool(std::string_view input) {
  const Json pair = json_in(input);
  if (!pair.is_array() || pair.size() != 2 || !pair[0].is_string() || !pair[1].is_object()) return false;
  testing::FakeEnvironment environment;
  environment.variables["URL"] = pair[0].get<std::string>();
  const auto form = unless_refused([&environment] {
    const Config config = bot_with(
        "tools: [http: {name: t, description: T., method: POST, url: '${URL}', headers: {X-Id: 'id {b}'},"
        " parameters: {type: object, properties: {a: {}, b: {}, c: {}}}}]",
        environment);
    return http_tool::RequestForm(config.tools.at(0).options, environment);
  });
  const auto request = form ? unless_refused([&] { return form->fill_with(pair[1]); }) : std::nullopt;
  if (!form || !request) return false;
  const Json plain{{"a", "x"}, {"b", "x"}, {"c", "x"}, {"confab.user", "x"}, {"confab.conversation", "x"}};
  const auto usual = unless_refused([&] { return Url::parse(form->fill_with(plain).url); });
  if (!usual) return false;
  const Url url = Url::parse(request->url);
  require(url.authority() == usual->authority(), "no argument chooses the host");
  require(std::ranges::count(url.path, '/') == std::ranges::count(usual->path, '/'), "no argument adds to the path");
  const bool has_list = std::ranges::any_of(pair[1], [](const Json& value) { return value.is_array(); });
  require(has_list || std::ranges::count(url.query, '&') <= std::ranges::count(usual->query, '&'),
          "no argument adds a parameter");
  request_head(request->method, url.target(), url.host, request->headers, 0);
  require(Json::accept(request->body), "the body is JSON");
  return true;
}

/// The input's first line is a file's name, and the rest its bytes.
bool fuzz_form_post(std::string_view input) {
  const std::size_t end =
      std::min<std::size_t>(input.substr(0, 255).find('\n'), std::min<std::size_t>(input.size(), 255));
  const Attachment file{.name = valid_utf8(std::string(input.substr(0, end))),
                        .bytes = std::make_shared<const std::string>(input.substr(end))};
  // The fake environment's boundary is no secret.
  if (input.find("--confab") != std::string_view::npos) return false;
  testing::FakeEnvironment environment;
  HttpRequest request;
  make_form_post(environment, request, {{"model", *file.bytes}}, "file", file);
  const std::vector<server::FormField> fields = server::parse_form(request.headers.back().second, request.body);
  require(fields.size() == 2 && fields[0].content == *file.bytes && fields[1].content == *file.bytes &&
              fields[1].name == "file",
          "no name or content changes the form");
  return fields[1].filename == file.name;
}

/// Each line is the end of a variable's name, an equals sign and its value.
bool fuzz_otel_variables(std::string_view input) {
  testing::FakeEnvironment environment;
  while (!input.empty()) {
    const std::string_view line = input.substr(0, input.find('\n'));
    input.remove_prefix(std::min(line.size() + 1, input.size()));
    const std::size_t equals = line.find('=');
    environment.variables["OTEL_" + std::string(line.substr(0, equals))] = line.substr(equals + 1);
  }
  // Nothing may be thrown, since the variables may be meant for another program.
  const std::optional<TracingSettings> tracing = bot_with("", environment).tracing;
  if (!tracing) return false;
  require(tracing->request.url.find("://") != std::string::npos, "the collector has an address");
  require(tracing->policy.sample >= 0 && tracing->policy.sample <= 1 && tracing->request.idle_timeout > Duration(),
          "the numbers are in range");
  for (const auto& [name, value] : tracing->resource) require(is_utf8(name) && is_utf8(value), "protobuf gets UTF-8");
  return true;
}

class ForgetfulTracer : public Tracer {
 public:
  using Tracer::Tracer;
  Task<> close() override { co_return; }

 protected:
  void take(const SpanData& /*span*/) override {}
};

/// The input's first line is `traceparent`, and the rest `tracestate`.
bool fuzz_traceparent(std::string_view input) {
  const std::size_t end = input.find('\n');
  const TraceContext caller{std::string(input.substr(0, end)), std::string(input.substr(end + 1))};
  testing::FakeEnvironment environment;
  ForgetfulTracer tracer(environment, {});
  const TraceContext passed = tracer.start("invoke_agent", "bot", caller).context();
  request_head("POST", "/", "localhost", passed.fields(), 0);
  const TraceContext again = tracer.start("invoke_agent", "bot", passed).context();
  const std::string trace = passed.traceparent.substr(3, 32);
  require(again.traceparent.substr(3, 32) == trace && again.traceparent.back() == passed.traceparent.back() &&
              again.tracestate == passed.tracestate,
          "the next service goes on with what is passed on");
  return caller.traceparent.find(trace) != std::string::npos;
}

bool fuzz_otlp_answer(std::string_view input) {
  const std::uint32_t rejected = otlp::count_rejected(input);
  require(rejected == 0 || otlp::count_rejected(std::string(input) + "\x10\x01") == rejected,
          "a field that a later version adds changes nothing");
  return rejected > 0;
}

}  // namespace

Targets service_targets() {
  return {{"embeddings", fuzz_embeddings},
          {"transcript", fuzz_transcript},
          {"oauth_challenge", fuzz_oauth_challenge},
          {"oauth_metadata", fuzz_oauth_metadata},
          {"http_tool", fuzz_http_tool},
          {"form_post", fuzz_form_post},
          {"otel_variables", fuzz_otel_variables},
          {"traceparent", fuzz_traceparent},
          {"otlp_answer", fuzz_otlp_answer}};
}

}  // namespace confab::fuzz
