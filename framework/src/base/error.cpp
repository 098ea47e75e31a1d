#include <algorithm>
#include <array>
#include <boost/asio/error.hpp>
#include <boost/system/system_error.hpp>
#include <confab/error.hpp>
#include "base/error_codes.hpp"

namespace confab {
namespace {

constexpr auto names = std::to_array<std::string_view>({
    "invalid_config",
    "invalid_input",
    "too_large",
    "not_found",
    "already_exists",
    "id_conflict",
    "cancelled",
    "store_failed",
    "store_locked",
    "store_conflict",
    "store_unreadable",
    "network",
    "tls",
    "timeout",
    "rate_limited",
    "unavailable",
    "unauthorized",
    "quota_exceeded",
    "request_refused",
    "context_overflow",
    "stream_broken",
    "bad_response",
    "empty_reply",
    "plugin_failed",
    "refused",
    "too_many_steps",
    "crash_loop",
    "internal",
    "invalid_output",
});
static_assert(names.size() == static_cast<std::size_t>(Errc::invalid_output) + 1);

constexpr auto refusal_names = std::to_array<std::string_view>({"", "permission", "budget", "plugin", "stale"});

bool is_retryable(Errc code) {
  switch (code) {
    case Errc::store_failed:
    case Errc::store_locked:
    case Errc::store_conflict:
    case Errc::network:
    case Errc::timeout:
    case Errc::rate_limited:
    case Errc::unavailable:
    case Errc::stream_broken:
    case Errc::empty_reply:
      return true;
    default:
      return false;
  }
}

}  // namespace

std::string_view to_string(Errc code) { return names.at(static_cast<std::size_t>(code)); }

Errc errc_from_string(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  return found == names.end() ? Errc::internal : static_cast<Errc>(found - names.begin());
}

std::string_view to_string(Refusal refusal) { return refusal_names.at(static_cast<std::size_t>(refusal)); }

Refusal refusal_from_string(std::string_view name) {
  const auto* found = std::ranges::find(refusal_names, name);
  return found == refusal_names.end() ? Refusal::none : static_cast<Refusal>(found - refusal_names.begin());
}

Error::Error(Errc code, const std::string& message)
    : std::runtime_error(message), code_(code), retryable_(is_retryable(code)) {}

Error Error::from(const std::exception_ptr& exception, Errc otherwise) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const boost::system::system_error& error) {
    if (error.code() == boost::asio::error::operation_aborted) return {Errc::cancelled, "cancelled"};
    return {otherwise, error.code().message()};
  } catch (const std::exception& error) {
    return {otherwise, error.what()};
  } catch (...) {
    return {otherwise, "an exception that is not a std::exception"};
  }
}

Error Error::with_message(const std::string& message) const {
  Error reworded(code_, message);
  reworded.refusal_ = refusal_;
  reworded.retryable_ = retryable_;
  reworded.unsent_ = unsent_;
  reworded.retry_after_ = retry_after_;
  return reworded;
}

std::string loggable(const Error& error) {
  switch (error.code()) {
    case Errc::request_refused:
    case Errc::context_overflow:
    case Errc::bad_response:
    case Errc::refused:
      return std::string(to_string(error.code())) + ", in words that may quote a message; `confab explain` shows them";
    default:
      return error.what();
  }
}

}  // namespace confab
