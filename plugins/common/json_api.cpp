#include "common/json_api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <confab/error.hpp>

namespace confab {

Json ApiResponse::json() const { return lenient_json(body); }

std::string ApiResponse::header(std::string_view name) const {
  const auto found = std::ranges::find(headers, name, &Headers::value_type::first);
  return found == headers.end() ? "" : found->second;
}

Json lenient_json(std::string_view text) {
  // Far deeper than usual, since one deeply nested message must not make a whole batch unreadable.
  constexpr int max_depth = 2048;
  try {
    return parse_json(valid_utf8(std::string(text)), max_depth);
  } catch (const Error&) {
    return nullptr;
  }
}

Task<ApiResponse> call_api(Network& network, HttpRequest request, Json body, std::size_t max_bytes,
                           std::vector<std::string> wanted_headers) {
  if (!body.is_null()) {
    request.headers.emplace_back("Content-Type", "application/json");
    request.body = dump_json(body);
  }
  const std::unique_ptr<HttpResponse> response = co_await network.send(request);
  ApiResponse result{.status = response->status(), .location = std::string(response->header("location").value_or(""))};
  for (const std::string& name : wanted_headers) result.headers.emplace_back(name, response->header(name).value_or(""));
  const std::string_view delay = response->header("retry-after").value_or("");
  if (int seconds = 0; std::from_chars(delay.begin(), delay.end(), seconds).ec == std::errc())
    result.retry_after = std::chrono::seconds(seconds);
  result.body = co_await response->read_all(max_bytes + 1, request.idle_timeout);
  if (result.body.size() > max_bytes)
    throw Error(Errc::too_large, fmt::format("it is larger than {} MiB", max_bytes >> 20U));
  co_return result;
}

std::string base_url(std::string url) {
  while (url.ends_with('/')) url.pop_back();
  return url;
}

const Json& field(const Json& value, std::initializer_list<const char*> path) {
  static const Json absent;
  const Json* reached = &value;
  for (const char* key : path) {
    const auto found = reached->find(key);
    if (found == reached->end()) return absent;
    reached = &*found;
  }
  return *reached;
}

std::string text_field(const Json& value, std::initializer_list<const char*> path) {
  const Json& found = field(value, path);
  if (found.is_number_integer()) return found.dump();
  return found.is_string() ? found.get<std::string>() : "";
}

}  // namespace confab
