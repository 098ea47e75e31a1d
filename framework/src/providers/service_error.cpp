#include "providers/service_error.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <charconv>
#include <ctime>

#include "providers/json_view.hpp"
#include "support/strings.hpp"

namespace confab {
namespace {

constexpr std::string_view locked_ending = "; the remote conversation is locked";

struct Complaint {
  int status = 0;
  std::string message;
  /// Its type and codes.
  std::string labels;
};

bool mentions(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [text](std::string_view phrase) { return boost::icontains(text, phrase); });
}

Complaint read_complaint(int status, std::string_view body) {
  JsonReader reader;
  JsonView root = reader.read(body);
  if (root.front()) root = root.front();
  const JsonView error = root["error"].is_object() ? root["error"] : root;

  Complaint complaint{.status = status, .message = std::string(trimmed(body))};
  for (const JsonView& words : {error["message"], root["error"], root["detail"]}) {
    if (words.text().empty()) continue;
    complaint.message = words.text();
    break;
  }
  // OpenRouter passes on the words of the service behind it here.
  if (const auto upstream = error["metadata"]["raw"].text(); !upstream.empty()) {
    complaint.message += fmt::format(" ({})", upstream);
  }
  complaint.labels =
      fmt::format("{} {} {}", error["type"].text(), error["code"].text(), error["details"]["error_code"].text());
  for (const JsonView& number : {root["status"], error["code"]}) {
    if (complaint.status == 0 && number.count() >= 400 && number.count() < 600) {
      complaint.status = static_cast<int>(number.count());
    }
  }
  return complaint;
}

bool is_overflow(const Complaint& complaint) {
  return complaint.status == 413 ||
         mentions(complaint.labels, {"context_length_exceeded", "exceed_context_size", "request_too_large"}) ||
         mentions(complaint.message, {"maximum context length", "exceeds the context window", "context length is only",
                                      "exceeds the available context size", "prompt is too long",
                                      "exceed context limit", "exceed context window", "request too large"}) ||
         (mentions(complaint.message, {"input token count"}) && mentions(complaint.message, {"exceeds the maximum"}));
}

Errc classify(const Complaint& complaint) {
  const int status = complaint.status;
  const auto labelled = [&](std::initializer_list<std::string_view> any) { return mentions(complaint.labels, any); };
  if (status == 402 || labelled({"insufficient_quota", "credit_balance", "spend_limit", "usage_limit", "billing"})) {
    return Errc::quota_exceeded;
  }
  // Anthropic says these with 400, and with no code of their own.
  if (mentions(complaint.message, {"credit balance is too low", "API usage limits"})) return Errc::quota_exceeded;
  if (status == 401 || status == 403) return Errc::unauthorized;
  if (is_overflow(complaint)) return Errc::context_overflow;
  // llama.cpp says this with 500, and OpenRouter with 404.
  if (mentions(complaint.message, {"image input"})) return Errc::request_refused;
  if (status == 429) return Errc::rate_limited;
  if (status == 408 || status == 409 || status >= 500) return Errc::unavailable;
  if (status == 404 || status == 405) return Errc::not_found;
  if (status >= 400) return Errc::request_refused;
  if (status != 0) return Errc::bad_response;

  if (labelled({"rate_limit", "slow_down"})) return Errc::rate_limited;
  if (labelled({"authentication", "permission", "invalid_api_key"})) return Errc::unauthorized;
  if (labelled({"not_found_error", "previous_response_not_found"})) return Errc::not_found;
  const bool is_refusal = labelled({"invalid_", "content_filter", "image", "_policy", "data_residency"});
  return is_refusal ? Errc::request_refused : Errc::unavailable;
}

std::string_view way_out(Errc code) {
  switch (code) {
    case Errc::unauthorized:
      return "; check api_key";
    case Errc::not_found:
      return "; check url and model";
    case Errc::bad_response:
      return "; check url";
    case Errc::quota_exceeded:
      return "; check the account's credit and limits";
    default:
      return "";
  }
}

std::optional<Duration> read_delay(std::optional<std::string_view> header, double unit) {
  const std::string_view text = trimmed(header.value_or(""));
  double count = 0;
  const auto [rest, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || rest != text.data() + text.size() || !(count >= 0 && count < 1e9)) return std::nullopt;
  return Duration(static_cast<Duration::rep>(count * unit));
}

std::optional<Duration> requested_delay(const HttpResponse& response, Time now) {
  if (const auto delay = read_delay(response.header("retry-after-ms"), 1)) return delay;
  const auto retry_after = response.header("retry-after");
  if (!retry_after) return std::nullopt;
  if (const auto delay = read_delay(retry_after, 1000)) return delay;
  std::tm fields{};
  if (strptime(std::string(*retry_after).c_str(), "%a, %d %b %Y %T GMT", &fields) == nullptr) return std::nullopt;
  const Time when{std::chrono::seconds(timegm(&fields))};
  return when >= now ? std::optional<Duration>(when - now) : std::nullopt;
}

}  // namespace

Error service_error(int status, std::string_view body) {
  const Complaint complaint = read_complaint(status, body);
  const Errc code = classify(complaint);
  const std::string what =
      status == 0 ? "the service reported an error" : fmt::format("the service answered HTTP {}", status);
  const std::string words = fmt::format("{}{}{}", what, complaint.message.empty() ? "" : ": ", complaint.message);
  if (mentions(complaint.labels, {"conversation_locked"}))
    return {Errc::unavailable, words + std::string(locked_ending)};
  return {code, words + std::string(way_out(code))};
}

bool is_conversation_locked(const Error& error) { return std::string_view(error.what()).ends_with(locked_ending); }

Error service_error(const HttpResponse& response, std::string_view body, Time now) {
  Error error = service_error(response.status(), body);
  error.set_retry_after(requested_delay(response, now));
  const auto should_retry = response.header("x-should-retry");
  if (should_retry == "true" || should_retry == "false") error.set_retryable(should_retry == "true");
  return error;
}

}  // namespace confab
