#pragma once

#include <confab/model.hpp>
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
  virtual void stream_reasoning(std::string_view text) = 0;
  /// Withdraws all that was streamed.
  virtual void reset() = 0;
};

/// Speaks to the service behind one entry of `models`. Calls overlap, on the bot's thread.
class Provider {
 public:
  virtual ~Provider() = default;

  [[nodiscard]] virtual const ProviderRules& rules() const = 0;
  /// Returns only after the service's end signal, with a deadline on each wait. The framework retries by the code of
  /// the `Error` thrown, whose message keeps the service's words.
  virtual Task<Reply> generate(ModelCall& call) = 0;
};

/// How a note reads to a model, so that it is not taken for the user's words.
std::string note_as_text(const Note& note);

}  // namespace confab
