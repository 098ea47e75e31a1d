#include "commands/ollama.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <confab/network.hpp>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/async.hpp"
#include "base/limits.hpp"
#include "base/strings.hpp"

namespace confab::cli {
namespace {

constexpr Duration patience = std::chrono::seconds(2);
constexpr std::size_t npos = std::string_view::npos;

/// Splits `host`, `host:port`, `[v6]`, `[v6]:port` or a bare IPv6 address. An IPv6 host comes back in brackets.
std::pair<std::string, std::string_view> split_port(std::string_view address) {
  if (!address.starts_with('[') && std::ranges::count(address, ':') > 1) return {fmt::format("[{}]", address), {}};
  const std::size_t colon = address.rfind(':');
  if (colon == npos || address.ends_with(']')) return {std::string(address), {}};
  return {std::string(address.substr(0, colon)), address.substr(colon + 1)};
}

bool can_chat(const Json& model) {
  if (const auto found = model.find("capabilities"); found != model.end() && found->is_array()) {
    return std::find(found->begin(), found->end(), "completion") != found->end();
  }
  std::string name = model.value("name", "");
  const std::string family = model.value("/details/family"_json_pointer, "");
  return name.find("embed") == npos && name.find("rerank") == npos && family.find("bert") == npos;
}

/// Ollama lists its cloud's models beside those on this computer, and sends their prompts away.
bool is_in_the_cloud(const Json& model) {
  const std::string name = model.value("name", "");
  return !model.value("remote_host", "").empty() || name.ends_with(":cloud") || name.ends_with("-cloud");
}

Task<> fetch_tags(Environment& environment, std::string url, Json& tags) {
  const HttpRequest request{.url = url + "/api/tags", .idle_timeout = patience};
  const std::unique_ptr<HttpResponse> response = co_await environment.network().send(request);
  if (response->status() != 200) throw Error(Errc::bad_response, fmt::format("status {}", response->status()));
  tags = parse_json(co_await response->read_all(4 * limits::mib, patience));
}

}  // namespace

std::string ollama_url(std::string_view host) {
  std::string_view rest = trimmed(host);
  while (rest.starts_with('"') || rest.starts_with('\'')) rest.remove_prefix(1);
  rest = rest.substr(0, rest.find_last_not_of("\"'/") + 1);

  std::string_view scheme = "http";
  std::string_view default_port = "11434";
  if (const std::size_t end = rest.find("://"); end != npos) {
    scheme = rest.substr(0, end);
    default_port = scheme == "https" ? "443" : "80";
    rest.remove_prefix(end + 3);
  }
  const std::string_view address = rest.substr(0, rest.find('/'));
  auto [name, port] = split_port(address);
  // The variable also tells the server where to listen, so it may name every interface.
  if (name.empty() || name == "0.0.0.0") name = "127.0.0.1";
  if (name == "[::]") name = "[::1]";
  return fmt::format("{}://{}:{}{}", scheme, name, port.empty() ? default_port : port, rest.substr(address.size()));
}

void derive_ollama_url() {
  // NOLINTBEGIN(concurrency-mt-unsafe): there is one thread.
  const char* host = std::getenv("OLLAMA_HOST");
  if (host != nullptr && *host != '\0') ::setenv(ollama_url_variable, ollama_url(host).c_str(), 0);
  // NOLINTEND(concurrency-mt-unsafe)
}

bool is_inert(std::string_view text) {
  constexpr std::string_view allowed = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._-:/[]";
  return !text.empty() && text.find_first_not_of(allowed) == npos;
}

std::optional<std::string> first_chat_model(const Json& tags) {
  const auto models = tags.find("models");
  if (models == tags.end()) return std::nullopt;
  for (const Json& model : *models) {
    try {
      std::string name = model.value("name", "");
      if (is_inert(name) && can_chat(model) && !is_in_the_cloud(model)) return name;
    } catch (const Json::exception&) {
      continue;  // An entry of another shape names no model.
    }
  }
  return std::nullopt;
}

Task<std::optional<Ollama>> find_ollama(Environment& environment, Ollama given) {
  const std::string url = given.url.empty() ? ollama_url("") : given.url;
  Json tags;
  const std::optional<Error> failure = co_await attempt(fetch_tags(environment, url, tags));
  if (failure) {
    // Its absence is news only to someone who said where it is.
    environment.log(given.url.empty() ? LogLevel::debug : LogLevel::notice,
                    fmt::format("no Ollama answers at OLLAMA_HOST: {}", failure->what()));
    co_return std::nullopt;
  }

  const std::optional<std::string> model = is_inert(given.model) ? given.model : first_chat_model(tags);
  if (model) co_return Ollama{.url = url, .model = *model};
  environment.log(LogLevel::notice,
                  "Ollama is running but has no chat model on this computer; `ollama pull llama3.2` fetches one");
  co_return std::nullopt;
}

}  // namespace confab::cli
