#include "models/request/model_caller.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <confab/text.hpp>
#include <span>

#include "base/message_cache.hpp"
#include "base/scope_exit.hpp"
#include "base/time.hpp"
#include "base/tokens.hpp"
#include "base/transcribed.hpp"
#include "models/request/file_forms.hpp"
#include "models/request/reply_limits.hpp"
#include "models/request/retry.hpp"

namespace confab {
namespace {

/// All but the first halve the room, so this many reach any real window from any configured one.
constexpr int max_overflow_cuts = 10;
/// Half the smallest window in common use, so that a short exchange asks its service nothing.
constexpr std::int64_t always_fitting_tokens = 1024;
/// Text that grows 28 times a second looks smooth.
constexpr Duration unnoticed_delay(36);
/// The reply's end waits as long, so this stays short.
constexpr Duration unheard_delay(144);

/// Shared with the provider's coroutine, which a cancelled turn leaves behind.
class Attempt : public LearningCall {
 public:
  Attempt(FittedRequest fitted_request, CallObserver* call_observer)
      : fitted(std::move(fitted_request)), observer(call_observer), stops(fitted.request.sampling.stop) {}

  [[nodiscard]] const Request& request() const override { return fetched ? *fetched : fitted.request; }

  void stream_text(std::string_view text) override {
    begin();
    streamed_bytes += text.size();
    if (fitted.request.sampling.stop.empty()) return show(text);
    show(stops.pass(text));
  }
  void stream_reasoning(std::string_view text) override {
    begin();
    streamed_bytes += text.size();
    if (observer != nullptr) observer->on_reasoning(text);
  }
  void reset() override {
    has_text = false;
    stops = StopFilter(fitted.request.sampling.stop);
    if (observer != nullptr) observer->on_reset();
  }
  void passed_over(std::string_view what) override {
    if (observer != nullptr) observer->on_remark(std::string(what));
  }

  [[nodiscard]] Duration tolerated_delay() const override {
    if (!has_begun) return {};
    return observer != nullptr && observer->has_audience() ? unnoticed_delay : unheard_delay;
  }
  [[nodiscard]] TraceContext trace() const override { return span.context(); }

  bool let_history_go() override {
    if (observer != nullptr && shelf != nullptr && !lacks_history)
      lacks_history = shelf->offer(fitted.request.messages);
    return lacks_history;
  }

  void begin() {
    if (!std::exchange(has_begun, true)) {
      span.set("gen_ai.request.stream", true);
      span.set("gen_ai.response.time_to_first_chunk", span.age().count());
    }
  }

  void show(std::string_view text) {
    if (observer == nullptr || text.empty()) return;
    has_text = true;
    observer->on_text(text);
  }

  [[nodiscard]] Continuity* continuity() override { return kept.get(); }

  FittedRequest fitted;
  /// With the content of its files, if it has any. Sizes and remedies go by `fitted`.
  std::unique_ptr<Request> fetched;
  CallObserver* observer;
  /// Valid while there is an observer.
  HistoryShelf* shelf = nullptr;
  std::shared_ptr<Continuity> kept;
  StopFilter stops;
  /// The observer has been given some.
  bool has_text = false;
  bool has_begun = false;
  bool lacks_history = false;
  std::size_t streamed_bytes = 0;
  Reply reply;
  Span span;
};

std::optional<Usage> usage_of(const Attempt& call, const std::optional<Error>& error) {
  if (call.reply.usage != Usage{}) return call.reply.usage;
  if (!error) return std::nullopt;
  // A service that says no before it has begun charges nothing.
  constexpr std::array answers{Errc::rate_limited, Errc::unavailable,     Errc::unauthorized,    Errc::quota_exceeded,
                               Errc::not_found,    Errc::request_refused, Errc::context_overflow};
  const bool was_declined = !call.has_begun && std::ranges::find(answers, error->code()) != answers.end();
  return error->unsent() || was_declined ? std::optional(Usage{}) : std::nullopt;
}

/// `usage` is as `usage_of` gives it.
Call billed_call(const Attempt& call, const std::optional<Usage>& usage, bool failed, const Target& target) {
  constexpr std::size_t bytes_per_token = 4;
  const auto cost_of = [&price = target.model.price](const Usage& used) {
    return price ? std::optional(price->of(used)) : std::nullopt;
  };
  Call billed{.model = target.model.name, .usage = usage.value_or(Usage{}), .failed = failed};
  if (!failed || usage) billed.cost = cost_of(billed.usage);
  if (const auto& price = target.model.price; price && price->long_prompt)
    billed.is_long = billed.usage.input_tokens > price->long_prompt->above_tokens;
  if (usage) return billed;
  const Usage guess{.input_tokens = target.scale.of(call.fitted.request),
                    .output_tokens = failed ? static_cast<std::int64_t>(call.streamed_bytes / bytes_per_token)
                                            : estimate_tokens(call.reply.parts)};
  billed.estimate = {guess.input_tokens, guess.output_tokens, cost_of(guess)};
  return billed;
}

bool is_same_request(const Request& a, const Request& b) {
  return std::ranges::equal(a.messages, b.messages, [](const Message& x, const Message& y) {
    return are_copies(x, y) || (x.parts() == y.parts() && x.fields().opaque == y.fields().opaque);
  });
}

bool refers_to_files(const Message& message) {
  return message.role() == Role::user && std::ranges::any_of(message.parts(), [](const Part& part) {
           return part.as<Attachment>() != nullptr || (part.as<Image>() != nullptr && is_stored(*part.as<Image>())) ||
                  is_transcribed(part);
         });
}

bool has_pdfs(const Message& message) { return carries(message, FileForm::file); }
bool has_images_or_pdfs(const Message& message) { return message.has<Image>() || has_pdfs(message); }

std::optional<Measure> measure_of(const FittedRequest& sent, const Usage& usage, const TokenScale& scale) {
  const Request& request = sent.request;
  // What an image costs varies so much by model that it would say nothing about the text.
  if (usage.input_tokens == 0 || std::ranges::any_of(request.messages, has_images_or_pdfs)) return std::nullopt;
  Measure measure = scale.measure(request, usage.input_tokens);
  if (sent.has_excerpts) measure.through = 0;
  return measure;
}

bool blames_extras(const Error& error) {
  constexpr std::array words{"image",     "media",     "vision", "modal",    "reasoning", "thinking",
                             "signature", "encrypted", "pdf",    "document", "file"};
  return std::ranges::any_of(words, [&error](const char* word) { return boost::icontains(error.what(), word); });
}

class Caller {
 public:
  Caller(Environment& environment, Supervisor& supervisor, const Request& view, CallPlan& plan)
      : environment_(environment), supervisor_(supervisor), view_(view), plan_(plan) {}

  Task<CallResult> run() {
    if (may_be_cut_in_silence()) co_await keep_to_silent_room();
    auto call = std::make_shared<Attempt>(first_request(), plan_.observer);
    while (true) {
      call->lessons = plan_.lessons;
      call->shelf = plan_.shelf;
      if (plan_.make_continuity) call->kept = plan_.make_continuity();
      if (plan_.observer != nullptr) plan_.observer->on_request(call->fitted, plan_.target);
      for (const std::string& loss : std::exchange(call->fitted.losses, {})) notice(loss);
      if (plan_.fetch_files && std::ranges::any_of(call->request().messages, refers_to_files)) co_await fetch(*call);
      Settlement settle;
      if (plan_.admit) settle = co_await plan_.admit(call->request(), plan_.target.scale.of(call->fitted.request));
      begin_span(*call);
      const std::optional<Error> error = co_await attempt(generate(call));
      end_span(*call, error);
      const std::optional<Usage> usage = usage_of(*call, error);
      if (plan_.on_billed && usage != Usage{})
        plan_.on_billed(billed_call(*call, usage, error.has_value(), plan_.target));
      if (settle) co_await settle(usage);
      if (!error) {
        hold_to_sampling(*call);
        const auto measure = measure_of(call->fitted, call->reply.usage, plan_.target.scale);
        co_return CallResult{std::move(call->reply),       call->fitted.cut_at, remedy_, plan_.target.room, measure,
                             call->fitted.documents_cut_at};
      }
      call = co_await next_try(*call, *error);
    }
  }

 private:
  /// Throws if there is to be none.
  Task<std::shared_ptr<Attempt>> next_try(Attempt& call, const Error& error) {
    const bool was_seen = call.has_text && plan_.observer->has_shown_text();
    if (was_seen || error.code() == Errc::cancelled) give_up(call, error);

    std::optional<FittedRequest> next;
    if (error.code() == Errc::context_overflow && plan_.may_cut) next = shorter_than(call.fitted.request);
    if (error.code() == Errc::request_refused) next = with_next_remedy(call.fitted.request, error);
    const std::optional<Duration> delay =
        next ? std::nullopt : retry_delay(error, retries_made_++, plan_.model.retries, environment_.random());
    if (!next && !delay && call.has_text) give_up(call, error);
    if (plan_.observer != nullptr) plan_.observer->on_reset();
    if (!next && !delay) throw Error(error);
    if (delay) co_await wait_to_retry(error, *delay);
    co_return std::make_shared<Attempt>(std::move(next ? *next : call.fitted), plan_.observer);
  }

  [[nodiscard]] bool may_be_cut_in_silence() const {
    return plan_.model.find_silent_room && plan_.target.scale.of(view_) > always_fitting_tokens;
  }

  void begin_span(Attempt& call) const {
    call.span = plan_.span.child("chat", plan_.model.model.id, SpanKind::client);
    describe_call(call.span, "chat", plan_.model.model, plan_.model.service);
    describe_request(call.span, call.fitted.request);
  }

  void end_span(const Attempt& call, const std::optional<Error>& error) const {
    if (!error) describe_reply(call.span, call.reply);
    describe_usage(call.span, call.reply.usage, plan_.target.model.price);
    call.span.end(error);
  }

  Task<> fetch(Attempt& call) const {
    call.fetched = std::make_unique<Request>(call.fitted.request);
    for (Message& message : call.fetched->messages) {
      if (refers_to_files(message)) message = co_await plan_.fetch_files(message);
    }
  }

  Task<> keep_to_silent_room() {
    const auto room = std::make_shared<std::optional<std::int64_t>>();
    const auto find = [room, &model = plan_.model]() -> Task<> { *room = co_await model.find_silent_room(); };
    while (const std::optional<Error> error = co_await attempt(unless_stopped(find))) {
      const auto delay = retry_delay(*error, retries_made_++, plan_.model.retries, environment_.random());
      if (!delay) throw Error(*error);
      co_await wait_to_retry(*error, *delay);
    }
    cuts_in_silence_ = room->has_value();
    if (!cuts_in_silence_ || **room >= plan_.target.room) co_return;
    plan_.target.room = **room;
    if (plan_.target.scale.of(view_) <= **room) co_return;
    const std::string why = fmt::format("the service gives {} a window of only {} tokens", plan_.model.model.name,
                                        plan_.model.model.max_context);
    if (!plan_.may_cut) throw Error(Errc::context_overflow, why);
    notice(why);
  }

  /// A request that took the answer's share of the window was larger than estimated, and so was probably cut.
  void refuse_if_cut_in_silence(Attempt& call) const {
    const Model& model = plan_.model.model;
    if (!cuts_in_silence_ || call.reply.usage.input_tokens <= model.max_context - model.max_output) return;
    call.reset();
    throw Error(Errc::context_overflow, fmt::format("the request filled the window of {} tokens", model.max_context));
  }

  /// Some servers answer a request that fills their window with nothing at all. Where they report no usage, hidden
  /// reasoning may have used up the output instead, so the request must be near the window.
  void refuse_if_left_no_room(const Attempt& call) const {
    const Reply& reply = call.reply;
    if (!reply.parts.empty() || reply.usage.output_tokens > 0 || reply.stop == Stop::refusal) return;
    const std::int64_t size = plan_.target.scale.of(call.fitted.request);
    const bool is_long = size > plan_.target.room / 2 || (reply.usage.input_tokens > 0 && size > always_fitting_tokens);
    if ((reply.stop == Stop::length && is_long) || reply.usage.input_tokens >= plan_.model.model.max_context)
      throw Error(Errc::context_overflow, "the request left the model no room for a reply; shorten the message");
  }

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
    std::exception_ptr failure;
    try {
      co_await unless_stopped(
          [call, &provider = *plan_.model.provider]() -> Task<> { call->reply = co_await provider.generate(*call); });
    } catch (...) {
      failure = std::current_exception();
      call->observer = nullptr;
    }
    if (call->lacks_history) co_await plan_.shelf->put_back();
    if (failure) std::rethrow_exception(failure);
    refuse_if_cut_in_silence(*call);
    refuse_if_left_no_room(*call);
  }

  /// The observer keeps all the text so far.
  [[noreturn]] void give_up(Attempt& call, const Error& error) const {
    show_rest(call);
    throw Error(error);
  }

  void show_rest(Attempt& call) const {
    const std::string rest = call.stops.rest();
    if (plan_.observer != nullptr && !rest.empty()) plan_.observer->on_text(rest);
  }

  void hold_to_sampling(Attempt& call) const {
    const Sampling& sampling = call.request().sampling;
    const auto remark = [observer = plan_.observer](const std::string& what) {
      if (observer != nullptr) observer->on_remark(what);
    };
    show_rest(call);
    if (end_at_stop(call.reply, sampling.stop)) remark("ended the reply at a `stop` text");
    if (sampling.parallel_tool_calls == false && keep_first_call(call.reply) > 0)
      remark("kept only the reply's first tool call, since `parallel_tool_calls` is false");
  }

  Task<> wait_to_retry(const Error& error, Duration delay) {
    notice(fmt::format("trying {} again in {}: {}", plan_.model.model.name, format_duration(delay),
                       excerpt(environment_.redact(error.what()), 300)));
    co_await unless_stopped([&clock = environment_.clock(), delay] { return clock.sleep(delay); });
  }

  /// A service counts bytes too, which images are nearly all of. The plan's first remedy leaves out the earlier ones.
  std::optional<FittedRequest> without_earlier_images(const Request& refused) {
    const auto earlier = std::span(refused.messages).first(current_turn_start(refused.messages, plan_.target.prompt));
    if (plan_.remedies.empty() || remedies_tried_ > 0 || std::ranges::none_of(earlier, has_images_or_pdfs))
      return std::nullopt;
    remedy_ = plan_.target.omissions.emplace_back(plan_.remedies[remedies_tried_++]);
    notice(fmt::format("{} says that the request is too large; trying without {}", plan_.model.model.name,
                       loss_by(*remedy_)));
    return final_pass(view_, plan_.target);
  }

  /// Their text costs far less than the history that a cut would drop.
  std::optional<FittedRequest> without_pdfs(const Request& refused) {
    const std::size_t start = current_turn_start(refused.messages, plan_.target.prompt);
    const auto newest = std::ranges::find_if(refused.messages.rbegin(), refused.messages.rend(), has_pdfs);
    if (plan_.remedies.empty() || std::ranges::none_of(std::span(refused.messages).subspan(start), has_pdfs))
      return std::nullopt;
    const Omission wider{plan_.model.model.name, remedy_ ? remedy_->from : plan_.target.prompt.seq(), newest->seq()};
    if (remedy_ && (remedy_->whole || remedy_->to >= wider.to)) return std::nullopt;
    if (remedy_) plan_.target.omissions.pop_back();
    remedy_ = plan_.target.omissions.emplace_back(wider);
    notice(fmt::format("{} says that the request is too large; trying with the text of its PDFs", wider.model));
    return final_pass(view_, plan_.target);
  }

  [[nodiscard]] std::string loss_by(const Omission& remedy) const {
    if (remedy.whole) return "earlier messages";
    const bool has_documents = std::ranges::any_of(view_.messages, [&remedy](const Message& message) {
      return remedy.from <= message.seq() && message.seq() <= remedy.to && carries(message, FileForm::text);
    });
    if (remedy.from == plan_.target.prompt.seq()) return "this message's files as they were";
    return has_documents ? "earlier images, files and reasoning" : "earlier images and reasoning";
  }

  std::optional<FittedRequest> shorter_than(const Request& refused) {
    if (std::optional<FittedRequest> lighter = without_earlier_images(refused)) return lighter;
    if (std::optional<FittedRequest> lighter = without_pdfs(refused)) return lighter;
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
      notice(fmt::format("{} refused the request; trying without {}", plan_.model.model.name, loss_by(*remedy_)));
      return plainer;
    }
    return std::nullopt;
  }

  Environment& environment_;
  Supervisor& supervisor_;
  const Request& view_;
  CallPlan& plan_;
  int retries_made_ = 0;
  int overflow_cuts_ = 0;
  std::size_t remedies_tried_ = 0;
  bool refusal_confirmed_ = false;
  bool cuts_in_silence_ = false;
  std::optional<Omission> remedy_;
};

}  // namespace

Task<CallResult> call_model(Environment& environment, Supervisor& supervisor, const Request& view, CallPlan plan) {
  Caller caller(environment, supervisor, view, plan);
  co_return co_await caller.run();
}

}  // namespace confab
