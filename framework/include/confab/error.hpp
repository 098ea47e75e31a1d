#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace confab {

/// What went wrong, for programs. The list only grows; docs/commands.md explains each code.
enum class Errc : std::uint8_t {
  invalid_config,
  invalid_input,
  too_large,
  not_found,
  already_exists,
  id_conflict,
  cancelled,
  store_failed,
  store_locked,
  store_conflict,
  store_unreadable,
  network,
  tls,
  timeout,
  rate_limited,
  unavailable,
  unauthorized,
  quota_exceeded,
  request_refused,
  context_overflow,
  stream_broken,
  bad_response,
  empty_reply,
  plugin_failed,
  refused,
  too_many_steps,
  crash_loop,
  internal,
  invalid_output,
};

/// The enumerator's name, as outcomes and records spell it.
std::string_view to_string(Errc code);

/// What stands behind an `Errc::refused`. The list only grows.
enum class Refusal : std::uint8_t {
  /// Anything else, and every other code.
  none,
  /// This person may not do it.
  permission,
  /// A limit on spending is reached.
  budget,
  /// A plugin's own rule.
  plugin,
  /// It was meant for something that has changed since, or that its author had not seen.
  stale,
};

/// The enumerator's name, which outcomes and records give as `reason`; empty for `none`.
std::string_view to_string(Refusal refusal);

/// Every failure in confab. The message is for people: the place, the fault and the way out.
class Error : public std::runtime_error {
 public:
  /// Whether the error is retryable follows from its code, unless `set_retryable` says otherwise.
  Error(Errc code, const std::string& message);
  /// Its code is `refused`.
  Error(Refusal refusal, const std::string& message) : Error(Errc::refused, message) { refusal_ = refusal; }

  /// Converts any exception. Cancellation becomes `cancelled`, and what is not an `Error` becomes `otherwise`.
  static Error from(const std::exception_ptr& exception, Errc otherwise = Errc::internal);

  [[nodiscard]] Errc code() const { return code_; }
  [[nodiscard]] Refusal refusal() const { return refusal_; }
  /// Whether the same request could succeed later.
  [[nodiscard]] bool retryable() const { return retryable_; }
  /// How long the peer asked us to wait, if it did.
  [[nodiscard]] std::optional<std::chrono::milliseconds> retry_after() const { return retry_after_; }

  /// The request never left this machine, so it had no effect and no cost.
  [[nodiscard]] bool unsent() const { return unsent_; }

  void set_refusal(Refusal refusal) { refusal_ = refusal; }
  void set_unsent() { unsent_ = true; }
  void set_retryable(bool retryable) { retryable_ = retryable; }
  void set_retry_after(std::optional<std::chrono::milliseconds> delay) { retry_after_ = delay; }
  /// The same error in other words.
  [[nodiscard]] Error with_message(const std::string& message) const;

 private:
  Errc code_;
  Refusal refusal_ = Refusal::none;
  bool retryable_;
  bool unsent_ = false;
  std::optional<std::chrono::milliseconds> retry_after_;
};

}  // namespace confab
