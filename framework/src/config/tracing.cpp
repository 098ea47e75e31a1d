#include "config/tracing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <boost/url/parse.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/url.hpp>
#include <charconv>

#include "base/strings.hpp"
#include "config/value.hpp"

namespace confab {
namespace {

constexpr std::string_view traces_path = "/v1/traces";

/// OpenTelemetry's variables. Each call throws `invalid_config` for a value that it cannot use.
class OtelVariables {
 public:
  OtelVariables(Environment& environment, const DotEnv& file) : environment_(environment), file_(file) {}

  /// An empty one counts as unset.
  [[nodiscard]] std::string text(const std::string& name) const {
    const auto in_file = file_.values.find(name);
    const std::string value =
        environment_.variable(name).value_or(in_file == file_.values.end() ? "" : in_file->second);
    return valid_utf8(std::string(trimmed(value)));
  }
  [[nodiscard]] std::string word(const std::string& name) const { return boost::to_lower_copy(text(name)); }
  /// The name of the exporter's variable for traces if that is set, else of the one for all signals.
  [[nodiscard]] std::string exporters(const std::string& ending) const {
    const std::string own = "OTEL_EXPORTER_OTLP_TRACES_" + ending;
    return text(own).empty() ? "OTEL_EXPORTER_OTLP_" + ending : own;
  }

  [[nodiscard]] double number(const std::string& name, double otherwise, double least, double most) const {
    const std::string value = text(name);
    if (value.empty()) return otherwise;
    double number = 0;
    const auto [end, fault] = std::from_chars(value.data(), value.data() + value.size(), number);
    if (fault == std::errc() && *end == '\0' && number >= least && number <= most) return number;
    throw Error(Errc::invalid_config, fmt::format("{} must be a number from {} to {}", name, least, most));
  }

  [[nodiscard]] Headers pairs(const std::string& name) const {
    std::vector<std::string> items;
    boost::split(items, text(name), [](char byte) { return byte == ','; });
    std::erase_if(items, is_blank);
    Headers pairs;
    for (const std::string_view item : items) {
      const std::size_t equals = item.find('=');
      const auto value = boost::urls::make_pct_string_view(trimmed(item.substr(equals + 1)));
      if (equals == std::string_view::npos || is_blank(item.substr(0, equals)) || !value)
        throw Error(Errc::invalid_config, name + " must read like a=1,b=2, with each % in a value written as %25");
      pairs.emplace_back(trimmed(item.substr(0, equals)), valid_utf8(value->decode()));
    }
    return pairs;
  }

 private:
  Environment& environment_;
  const DotEnv& file_;
};

void put_pair(Headers& pairs, const std::string& name, std::string value) {
  std::erase_if(pairs, [&name](const auto& pair) { return boost::iequals(pair.first, name); });
  pairs.emplace_back(name, std::move(value));
}

std::string with_traces_path(const std::string& base) {
  const std::size_t path_end = std::min(base.find('?'), base.size());
  std::string path = base.substr(0, path_end);
  while (path.ends_with('/')) path.pop_back();
  return path + std::string(path.ends_with(traces_path) ? "" : traces_path) + base.substr(path_end);
}

/// The variables' headers are their own collector's key, so a `url` in the file gets none if they name another.
HttpRequest collector_in(const Options& options, const OtelVariables& variables, Environment& environment) {
  const std::string endpoint = variables.exporters("ENDPOINT");
  std::string named = variables.text(endpoint);
  if (!named.empty() && endpoint.find("TRACES") == std::string::npos) named = with_traces_path(named);
  HttpRequest request{.method = "POST", .url = options.has("url") ? with_traces_path(options.text("url")) : named};
  request.idle_timeout = std::chrono::seconds(10);
  if (request.url.empty()) request.url = with_traces_path("http://localhost:4318");

  if (named.empty() || named == request.url) {
    const auto url = boost::urls::parse_uri(request.url);
    if (!url || (url->scheme() != "http" && url->scheme() != "https") || url->encoded_host().empty())
      throw Error(Errc::invalid_config, endpoint + " must be a URL such as http://localhost:4318");
    if (url->has_password()) environment.hide(url->password());
    if (!options.has("url") && variables.word(variables.exporters("PROTOCOL")) == "grpc") {
      throw Error(Errc::invalid_config,
                  "confab sends traces over HTTP, and the OTEL_ variables ask for gRPC; give "
                  "`tracing` the `url` of the collector's HTTP port, usually 4318");
    }
    request.headers = variables.pairs(variables.exporters("HEADERS"));
    for (const auto& header : request.headers) environment.hide(header.second);
    request.ca_file = variables.text(variables.exporters("CERTIFICATE"));
    request.idle_timeout =
        Duration(static_cast<std::int64_t>(variables.number(variables.exporters("TIMEOUT"), 10'000, 1, 3'600'000)));
  }
  for (const auto& [name, value] : options.map("headers")) put_pair(request.headers, name, value.secret().reveal());
  put_pair(request.headers, "Content-Type", "application/x-protobuf");
  if (options.has("ca_file")) request.ca_file = options.path("ca_file");
  return request;
}

Tracer::Policy policy_in(const Options& options, const OtelVariables& variables) {
  const std::string capture = variables.word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT");
  Tracer::Policy policy{.takes_content = options.has("content") ? options.boolean("content")
                                                                : capture == "true" || capture.starts_with("span_")};
  std::string sampler = variables.word("OTEL_TRACES_SAMPLER");
  if (options.has("sample")) policy.sample = options.number("sample");
  if (options.has("sample") || sampler.empty()) return policy;

  constexpr std::string_view by_parent = "parentbased_";
  policy.follows_caller = sampler.starts_with(by_parent);
  if (policy.follows_caller) sampler.erase(0, by_parent.size());
  if (sampler == "traceidratio") {
    policy.sample = variables.number("OTEL_TRACES_SAMPLER_ARG", 1, 0, 1);
  } else if (sampler == "always_off") {
    policy.sample = 0;
  } else if (sampler != "always_on") {
    throw Error(Errc::invalid_config,
                "OTEL_TRACES_SAMPLER must be always_on, always_off or traceidratio, with or without parentbased_");
  }
  return policy;
}

Headers resource_in(const Options& options, const OtelVariables& variables, const std::string& bot) {
  Headers resource{{"service.name", bot}, {"telemetry.sdk.name", "confab"}, {"telemetry.sdk.language", "cpp"}};
  for (auto& [name, value] : variables.pairs("OTEL_RESOURCE_ATTRIBUTES")) put_pair(resource, name, std::move(value));
  const std::string service = options.has("service") ? options.text("service") : variables.text("OTEL_SERVICE_NAME");
  if (!service.empty()) put_pair(resource, "service.name", service);
  return resource;
}

}  // namespace

Option describe_tracing() {
  return Option::object(
      "tracing", "Sends a span for each turn, hook, model call and tool to an OpenTelemetry collector.",
      {Option::url("url", "The collector's OTLP address over HTTP; by default `http://localhost:4318`.",
                   {"http", "https"}),
       Option::map_of(Option::secret("headers", "Further HTTP headers, such as the collector's key.")),
       Option::path("ca_file", "PEM certificates to trust beside the system's."),
       Option::text("service", "The `service.name`; by default the bot's name."),
       Option::number("sample", "The share of traces to send, of those that no caller began; by default all.")
           .between(0, 1),
       Option::boolean("content",
                       "Whether spans hold messages, tools' arguments and results, and errors' words; by "
                       "default they do not.")});
}

std::optional<TracingSettings> read_tracing(const Value& root, const std::string& bot, Environment& environment,
                                            Faults& faults) {
  const std::shared_ptr<const Value> section = root.child("tracing");
  const bool is_asked_for = section->origin == Value::Origin::written;
  const OtelVariables variables(environment, root.file->variables);
  if (variables.word("OTEL_SDK_DISABLED") == "true" || variables.word("OTEL_TRACES_EXPORTER") == "none")
    return std::nullopt;
  if (!is_asked_for && variables.text(variables.exporters("ENDPOINT")).empty()) return std::nullopt;
  try {
    const Options options(section);
    return TracingSettings{collector_in(options, variables, environment), policy_in(options, variables),
                           resource_in(options, variables, bot)};
  } catch (const Error& error) {
    if (is_asked_for) {
      faults.add(section->position, error.what());
    } else {
      faults.add_notice({}, fmt::format("no traces are sent: {}", error.what()));
    }
  }
  return std::nullopt;
}

}  // namespace confab
