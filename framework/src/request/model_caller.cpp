#include "request/model_caller.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <confab/text.hpp>

#include "request/retry.hpp"
#include "support/message_cache.hpp"
#include "support/scope_exit.hpp"
#include "support/time.hpp"

namespace confab {
namespace {

/// All but the first halve the room, so this many reach any real window from any configured one.
constexpr int max_overflow_cuts = 10;

/// Shared with the provider's coroutine, which a cancelled turn leaves behind.
class Attempt : public ModelCall {
 public:
  Attempt(FittedRequest fitted_request, CallObserver* call_observer)
      : fitted(std::move(fitted_request)), observer(call_observer) {}

  [[nodiscard]] const Request& request() const override { return fitted.request; }

  void stream_text(std::string_view text) override {
    // Text that nobody sees is no reason against a retry.
    has_text = observer != nullptr;
    has_begun = true;
    if (observer != nullptr) observer->on_text(text);
  }
  void stream_reasoning(std::string_view text) override {
    has_begun = true;
    if (observer != nullptr) observer->on_reasoning(text);
  }
  void reset() override {
    has_text = false;
    if (observer != nullptr) observer->on_reset();
  }

  [[nodiscard]] Continuity* continuity() override { return kept.get(); }

  FittedRequest fitted;
  CallObserver* observer;
  std::shared_ptr<Continuity> kept;
  bool has_text = false;
  bool has_begun = false;
  Reply reply;
};

std::optional<Usage> usage_of(const Attempt& call, const std::optional<Error>& error) {
  if (!error) return call.reply.usage == Usage{} ? std::nullopt : std::optional(call.reply.usage);
  // A service that says no before it has begun charges nothing.
  constexpr std::array answers{Errc::rate_limited, Errc::unavailable,     Errc::unauthorized,    Errc::quota_exceeded,
                               Errc::not_found,    Errc::request_refused, Errc::context_overflow};
  const bool was_declined = !call.has_begun && std::ranges::find(answers, error->code()) != answers.end();
  return error->unsent() || was_declined ? std::optional(Usage{}) : std::nullopt;
}

bool is_same_request(const Request& a, const Request& b) {
  return std::ranges::equal(a.messages, b.messages, [](const Message& x, const Message& y) {
    return are_copies(x, y) || (x.parts() == y.parts() && x.fields().opaque == y.fields().opaque);
  });
}

std::optional<Measure> measure_of(const FittedRequest& sent, const Usage& usage, const TokenScale& scale) {
  const Request& request = sent.request;
  // What an image costs varies so much by model that it would say nothing about the text.
  if (usage.input_tokens == 0 || std::ranges::any_of(request.messages, &Message::has<Image>)) return std::nullopt;
  Measure measure = scale.measure(request, usage.input_tokens);
  if (sent.has_excerpts) measure.through = 0;
  return measure;
}

bool blames_extras(const Error& error) {
  constexpr std::array words{"image", "media", "vision", "modal", "reasoning", "thinking", "signature", "encrypted"};
  return std::ranges::any_of(words, [&error](const char* word) { return boost::icontains(error.what(), word); });
}

class Caller {
 public:
  Caller(Environment& environment, Supervisor& supervisor, const Request& view, CallPlan plan)
      : environment_(environment), supervisor_(supervisor), view_(view), plan_(std::move(plan)) {}

  Task<CallResult> run() {
    FittedRequest fitted = first_request();
    while (true) {
      for (const std::string& loss : std::exchange(fitted.losses, {})) notice(loss);
      const auto call = std::make_shared<Attempt>(std::move(fitted), plan_.observer);
      if (plan_.make_continuity) call->kept = plan_.make_continuity();
      if (plan_.observer != nullptr) plan_.observer->on_request(call->fitted, plan_.target);
      Settlement settle;
      if (plan_.admit) settle = co_await plan_.admit(call->request(), plan_.target.scale.of(call->request()));
      const std::optional<Error> error = co_await attempt(generate(call));
      if (settle) co_await settle(usage_of(*call, error));
      if (!error) {
        const auto measure = measure_of(call->fitted, call->reply.usage, plan_.target.scale);
        co_return CallResult{std::move(call->reply), call->fitted.cut_at, remedy_, plan_.target.room, measure};
      }
      if (call->has_text || error->code() == Errc::cancelled) throw Error(*error);
      if (plan_.observer != nullptr) plan_.observer->on_reset();

      std::optional<FittedRequest> next;
      if (error->code() == Errc::context_overflow && plan_.may_cut) next = shorter_than(call->request());
      if (error->code() == Errc::request_refused) next = with_next_remedy(call->request(), *error);
      if (!next && co_await wait_to_retry(*error)) next = std::move(call->fitted);
      if (!next) throw Error(*error);
      fitted = std::move(*next);
    }
  }

 private:
  FittedRequest first_request() {
    try {
      return final_pass(view_, plan_.target);
    } catch (const Error&) {
      // One wrong report must not keep every request from being sent, and with it from being corrected.
      plan_.target.scale = plan_.target.scale.uncorrected();
    }
    return final_pass(view_, plan_.target);
  }

  void notice(const std::string& what) const {
    if (plan_.observer != nullptr) plan_.observer->on_notice(what);
  }

  Task<> unless_stopped(std::function<Task<>()> body) {
    if (co_await supervisor_.run(std::move(body), std::nullopt, plan_.stop) != Supervisor::Ending::finished) {
      throw Error(Errc::cancelled, "cancelled");
    }
  }

  Task<> generate(std::shared_ptr<Attempt> call) {
    const ScopeExit detach([&call] { call->observer = nullptr; });
    co_await unless_stopped(
        [call, &provider = *plan_.model.provider]() -> Task<> { call->reply = co_await provider.generate(*call); });
  }

  Task<bool> wait_to_retry(const Error& error) {
    const auto delay = retry_delay(error, retries_made_++, plan_.model.retries, environment_.random());
    if (!delay) co_return false;
    notice(fmt::format("trying {} again in {}: {}", plan_.model.model.name, format_duration(*delay),
                       excerpt(environment_.redact(error.what()), 300)));
    co_await unless_stopped([&clock = environment_.clock(), delay] { return clock.sleep(*delay); });
    co_return true;
  }

  std::optional<FittedRequest> shorter_than(const Request& refused) {
    if (overflow_cuts_++ == max_overflow_cuts) return std::nullopt;
    Target& target = plan_.target;
    const std::int64_t fixed = target.scale.of_fixed(refused);
    target.room = fixed + (target.scale.of(refused) - fixed) * (overflow_cuts_ == 1 ? 3 : 2) / 4;
    try {
      FittedRequest shorter = final_pass(view_, target);
      if (is_same_request(shorter.request, refused)) return std::nullopt;
      notice(fmt::format("{} says that the request is too long; check its max_context", target.model.name));
      return shorter;
    } catch (const Error&) {
      // Nothing is left to cut, and the provider's words say more than ours.
      return std::nullopt;
    }
  }

  std::optional<FittedRequest> with_next_remedy(const Request& refused, const Error& error) {
    for (; remedies_tried_ < plan_.remedies.size(); ++remedies_tried_) {
      if (std::exchange(remedy_, std::nullopt)) plan_.target.omissions.pop_back();
      const Omission& next = plan_.remedies[remedies_tried_];
      Target without = plan_.target;
      without.omissions.push_back(next);
      FittedRequest plainer = final_pass(view_, without);
      if (is_same_request(plainer.request, refused)) continue;
      // A refusal that passes by itself must cost nothing, so a mere guess waits for a second one.
      if ((next.whole || !blames_extras(error)) && !std::exchange(refusal_confirmed_, true))
        return final_pass(view_, plan_.target);
      ++remedies_tried_;
      remedy_ = plan_.target.omissions.emplace_back(next);
      notice(fmt::format("{} refused the request; trying without {}", plan_.model.model.name,
                         remedy_->whole ? "earlier messages" : "earlier images and reasoning"));
      return plainer;
    }
    return std::nullopt;
  }

  Environment& environment_;
  Supervisor& supervisor_;
  const Request& view_;
  CallPlan plan_;
  int retries_made_ = 0;
  int overflow_cuts_ = 0;
  std::size_t remedies_tried_ = 0;
  bool refusal_confirmed_ = false;
  std::optional<Omission> remedy_;
};

}  // namespace

Task<CallResult> call_model(Environment& environment, Supervisor& supervisor, const Request& view, CallPlan plan) {
  Caller caller(environment, supervisor, view, std::move(plan));
  co_return co_await caller.run();
}

}  // namespace confab
