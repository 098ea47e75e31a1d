#include "serve/http_error.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

namespace confab::serve {
namespace {

std::string type_of(int status) {
  if (status == 429) return "rate_limit_error";
  return status >= 500 ? "server_error" : "invalid_request_error";
}

int status_of(Errc code) {
  switch (code) {
    case Errc::invalid_input:
    case Errc::context_overflow:
    case Errc::request_refused:
      return 400;
    case Errc::refused:
      return 403;
    case Errc::not_found:
      return 404;
    case Errc::already_exists:
    case Errc::id_conflict:
    case Errc::store_conflict:
      return 409;
    case Errc::too_large:
      return 413;
    case Errc::rate_limited:
    case Errc::quota_exceeded:
      return 429;
    case Errc::network:
    case Errc::tls:
    case Errc::unauthorized:
    case Errc::stream_broken:
    case Errc::bad_response:
    case Errc::empty_reply:
    case Errc::invalid_output:
      return 502;
    case Errc::cancelled:
    case Errc::unavailable:
    case Errc::store_locked:
      return 503;
    case Errc::timeout:
      return 504;
    default:
      return 500;
  }
}

nlohmann::json text_or_null(const std::string& text) {
  return text.empty() ? nlohmann::json() : nlohmann::json(valid_utf8(text));
}

}  // namespace

HttpError::HttpError(int http_status, std::string error_code, const std::string& message, std::string parameter)
    : std::runtime_error(message),
      status(http_status),
      type(type_of(http_status)),
      code(std::move(error_code)),
      param(std::move(parameter)) {}

HttpError::HttpError(const Error& error)
    : HttpError(status_of(error.code()), std::string(to_string(error.code())), error.what()) {
  refusal = error.refusal();
  // OpenAI's SDKs obey this, and otherwise repeat every 409, 429 and 5xx.
  headers.emplace_back("X-Should-Retry", error.retryable() ? "true" : "false");
  if (const auto delay = error.retry_after()) {
    const auto seconds = std::max<std::int64_t>(1, std::chrono::ceil<std::chrono::seconds>(*delay).count());
    headers.emplace_back("Retry-After", std::to_string(seconds));
  }
}

HttpError::HttpError(const openai::FieldError& error)
    : HttpError(status_of(error.code()), error.name, error.what(), error.field) {}

std::string HttpError::body() const {
  nlohmann::json error = {
      {"message", valid_utf8(what())}, {"type", type}, {"param", text_or_null(param)}, {"code", text_or_null(code)}};
  if (refusal != Refusal::none) error["reason"] = to_string(refusal);
  return nlohmann::json{{"error", error}}.dump();
}

}  // namespace confab::serve
