#pragma once

#include <confab/model.hpp>
#include <confab/state.hpp>
#include <confab/trace.hpp>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace confab {

/// What the final pass must know to make a request that this provider accepts.
struct ProviderRules {
  /// Tags this provider's opaque data and reasoning. It is stored, so it must be stable and hold no secret.
  std::string maker;
  /// Call ids are 1 to this many of `A-Za-z0-9_-`; at least 32.
  std::size_t max_call_id = 40;
  bool accepts_leading_assistant = true;
  /// The most bytes of base64 in one image; 0 if there is no limit. A larger image leaves words in its place.
  std::size_t max_image_data = 0;
  /// The most that the PDFs of one request may have together, for a model that reads them; 0 if it cannot send any.
  std::size_t max_pdf_bytes = 0;
  std::size_t max_pdf_pages = 0;
  /// It passes on `Request::output`, and `Request::required_call`.
  bool takes_output_format = false;
  bool takes_required_call = false;
};

/// What a provider may keep when its call belongs to a turn. All of it is a cache: a fork has none, and the request
/// alone must always be enough to get a reply.
class Continuity {
 public:
  virtual ~Continuity() = default;

  [[nodiscard]] virtual const Scope& conversation() const = 0;
  /// Shared by the models with the same `ProviderRules::maker`. It is usable until the provider is closed.
  [[nodiscard]] virtual State state(StateScope scope) const = 0;

  /// The key, in the bot's state, at which to set any value before making the service keep `object`. Erasing this
  /// conversation then leads to `Provider::delete_remote`. Remove the key when the object is deleted in another way.
  [[nodiscard]] std::string remote_key(std::string_view object) const;

  /// Durably notes how to pick up this generation. If the process dies before the reply is stored, this model is
  /// called again for the same reply, and finds the ticket. Null withdraws it.
  virtual Task<> save_ticket(const Json& ticket) = 0;
  /// The ticket that a dead process left for this reply, once; else null.
  [[nodiscard]] virtual Json take_ticket() = 0;

  /// Makes `write` part of the append that stores the reply, if this attempt succeeds and its reply is stored.
  virtual void write_with_reply(StateWrite write) = 0;
  /// Calls `settled` once the reply of this attempt, which must succeed, is durable or has been given up.
  virtual void after_reply(std::function<void()> settled) = 0;
  /// Runs `work` beside the turns. The bot waits for it before it closes; a failure is logged.
  virtual void in_background(std::function<Task<>()> work) = 0;
};

/// What a service says of a model.
struct ModelLimits {
  /// 0 if it does not say.
  std::int64_t max_context = 0;
  bool vision = true;
  bool tools = true;
  /// The longest answer that may be asked for; 0 if it does not say.
  std::int64_t max_output = 0;
  /// When the service will stop offering the model.
  std::optional<Time> retires;
  bool pdf = false;
};

/// One attempt at one reply.
class ModelCall {
 public:
  virtual ~ModelCall() = default;

  /// Past the final pass: it fits, ends with a user or tool message, has no empty message and nothing of another
  /// maker, and each call is followed by its one result, in a message of its own.
  [[nodiscard]] virtual const Request& request() const = 0;

  /// Shows provisional text, which must be valid UTF-8. If the call fails, this is what remains as the partial reply.
  virtual void stream_text(std::string_view text) = 0;
  /// Reasoning or commentary, which is shown as progress.
  virtual void stream_reasoning(std::string_view text) = 0;
  /// Withdraws all that was streamed.
  virtual void reset() = 0;
  /// Says, in words for people, that the request goes without something that the model cannot take, such as a
  /// `temperature`. The same words may come again.
  virtual void passed_over(std::string_view /*what*/) {}
  /// How long the service's next words may lie unread: not at all until the first have been streamed, and longest
  /// while nobody listens.
  [[nodiscard]] virtual Duration tolerated_delay() const { return {}; }

  /// Null for a call outside a turn, such as a plugin's side call.
  [[nodiscard]] virtual Continuity* continuity() { return nullptr; }
  /// With `tracing`, this call's span, to pass on to the service.
  [[nodiscard]] virtual TraceContext trace() const { return {}; }
};

/// Speaks to the service behind one entry of `models`. Calls overlap, on the bot's thread.
class Provider {
 public:
  virtual ~Provider() = default;

  [[nodiscard]] virtual const ProviderRules& rules() const = 0;
  /// Returns only after the service's end signal, with a deadline on each wait. The framework retries by the code of
  /// the `Error` thrown, whose message keeps the service's words.
  virtual Task<Reply> generate(ModelCall& call) = 0;

  /// Asked before the first turn if the file gives no `max_context`, so it must not take long. Nothing means that the
  /// service cannot say; after a throw it is asked again later.
  virtual Task<std::optional<ModelLimits>> look_up_limits() { co_return std::nullopt; }
  /// For a service that cuts a request past its window without saying so: that window. It is asked before each long
  /// request, whatever the file says, so remember the answer. It may take as long as loading the model.
  virtual Task<std::optional<std::int64_t>> look_up_silent_window() { co_return std::nullopt; }
  /// What a write to the service's cache costs, as a multiple of the price of input, if the file gives no rate.
  [[nodiscard]] virtual double cache_write_factor() const { return 1.25; }
  /// Deletes an object that this provider made its service keep, as `Continuity::remote_key` named it. One that is
  /// already gone counts as deleted.
  virtual Task<> delete_remote(std::string /*object*/) { co_return; }
  /// Ends the provider's own tasks and connections. No call is running, and none follows.
  virtual Task<> close() { co_return; }
};

/// How a note reads to a model, so that it is not taken for the user's words.
std::string note_as_text(const Note& note);

}  // namespace confab
