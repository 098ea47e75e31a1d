#include "cases/take.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cases/expectations.hpp"

namespace confab::cases {
namespace {

/// A call without its `continuity`, so that no service keeps anything for it. The list by which that would be deleted
/// goes with the case's store.
class UnkeptCall : public ModelCall {
 public:
  explicit UnkeptCall(ModelCall& call) : call_(call) {}

  [[nodiscard]] const Request& request() const override { return call_.request(); }
  void stream_text(std::string_view text) override { call_.stream_text(text); }
  void stream_reasoning(std::string_view text) override { call_.stream_reasoning(text); }
  void reset() override { call_.reset(); }
  void passed_over(std::string_view what) override { call_.passed_over(what); }

 private:
  ModelCall& call_;
};

/// Answers for a file's models: from the recording, or by asking them and adding to it.
class ModelStandIn {
 public:
  ModelStandIn(Take& take, const Config& config, Environment& environment, bool judges)
      : take_(take), config_(config), environment_(environment), judges_(judges) {}

  Task<Reply> answer(const Model& model, ModelCall& call, Provider& real) {
    take_.throw_if_stopped();
    RequestLines request = lines_of(entry_of(model), model, call.request(), environment_);
    const bool is_turns_own = call.continuity() != nullptr;
    const RecordedCall* recorded = take_.plays ? find(request) : nullptr;
    Reply reply;
    if (recorded != nullptr) {
      reply = play(*recorded, real);
    } else if (take_.plays && !(judges_ && take_.may_ask)) {
      // No later request depends on a verdict, so only the judge can be asked in the middle of a recording.
      refuse(request);
    } else if (take_.stored_replies && is_turns_own) {
      reply = next_stored((*take_.stored_replies)[take_.turn()]);
      keep({.request = std::move(request), .reply = reply});
    } else {
      reply = co_await ask(model, call, real, std::move(request));
    }
    if (is_turns_own) refuse_unknown_tools(call.request(), reply);
    co_return reply;
  }

  Task<std::optional<ModelLimits>> limits(const Model& model, Provider& real) {
    std::map<std::string, ModelLimits>& known = take_.recording.limits;
    if (may_look_up(model) && !known.contains(model.id)) {
      std::optional<ModelLimits> said;
      const auto look_up = [&]() -> Task<> { said = co_await real.look_up_limits(); };
      // A service that is down fails the call that follows, which says why.
      co_await attempt(look_up());
      if (said) known[model.id] = *said;
    }
    co_return known.contains(model.id) ? known.at(model.id) : ModelLimits{.max_context = model.max_context};
  }

  Task<std::optional<std::int64_t>> silent_window(const Model& model, Provider& real) {
    std::map<std::string, std::int64_t>& known = take_.recording.silent_windows;
    if (may_look_up(model) && !take_.stored_replies) {
      if (const std::optional<std::int64_t> said = co_await real.look_up_silent_window()) known[model.id] = *said;
    }
    co_return known.contains(model.id) ? std::optional(known.at(model.id)) : std::nullopt;
  }

 private:
  [[nodiscard]] const ModelConfig& entry_of(const Model& model) const {
    return *std::ranges::find_if(config_.models, [&](const ModelConfig& one) { return one.model.name == model.name; });
  }

  [[nodiscard]] bool may_look_up(const Model& model) const {
    return take_.may_ask && (!take_.plays || judges_) && !lacks_variable(config_, entry_of(model).options);
  }

  /// By content, since side calls come in any order. A failure is recorded once, however often it was tried.
  const RecordedCall* find(const RequestLines& request) {
    const RecordedCall* failure = nullptr;
    for (RecordedCall& call : take_.recording.calls) {
      if (call.request != request) continue;
      if (!std::exchange(call.is_used, true)) return &call;
      if (call.error) failure = &call;
    }
    return failure;
  }

  static Reply play(const RecordedCall& recorded, const Provider& real) {
    if (!recorded.error) return portable_reply(recorded.reply, real.rules().maker);
    Error error = *recorded.error;
    error.set_retryable(false);
    throw Error(error);
  }

  [[noreturn]] void refuse(const RequestLines& request) {
    std::optional<Difference> nearest;
    for (const RecordedCall& call : take_.recording.calls) {
      if (call.is_used || call.is_judges != judges_ || call.turn != take_.turn()) continue;
      if (Difference difference(call.request, request); !nearest || difference.size() < nearest->size())
        nearest = std::move(difference);
    }
    if (!nearest) {
      take_.refuse_as_stale(judges_ ? "it has no verdict on this question" : "it has no reply for this call of a model",
                            {{"call", request.front()}, {"ends", std::string(shorten(request.back(), 300))}});
    }
    take_.refuse_as_stale(judges_ ? "what the judge is asked has changed" : nearest->subjects() + " changed",
                          nearest->details());
  }

  Reply next_stored(std::deque<Reply>& replies) {
    if (replies.empty()) take_.give_up("the bot now calls the model more often than the conversation shows", {});
    Reply reply = std::move(replies.front());
    replies.pop_front();
    return reply;
  }

  Task<Reply> ask(const Model& model, ModelCall& call, Provider& real, RequestLines request) {
    take_.require_reachable(fmt::format("the model {}", model.name), config_, entry_of(model).options);
    ++take_.asked;
    Reply reply;
    UnkeptCall unkept(call);
    const auto generate = [&]() -> Task<> { reply = co_await real.generate(unkept); };
    const std::optional<Error> error = co_await attempt(generate());
    if (model.price) take_.cost += model.price->of(reply.usage);
    keep({.request = std::move(request), .reply = portable_reply(reply, real.rules().maker), .error = error});
    if (error) throw Error(*error);
    co_return reply;
  }

  /// A try takes the place of the failed one before it.
  void keep(RecordedCall call) {
    call.turn = take_.turn();
    call.is_judges = judges_;
    call.is_used = true;
    std::erase_if(take_.recording.calls,
                  [&call](const RecordedCall& other) { return other.error && other.request == call.request; });
    take_.recording.calls.push_back(std::move(call));
  }

  /// The engine would only tell the model, and the case would go on as if nothing were amiss.
  void refuse_unknown_tools(const Request& request, const Reply& reply) {
    for (const Part& part : reply.parts) {
      const auto* call = part.as<ToolCall>();
      if (call == nullptr || std::ranges::count(request.tools, call->name, &ToolSpec::name) > 0) continue;
      take_.give_up("the model called a tool that it was not offered",
                    {{"call", describe_call(call->name, call->arguments)}}, false);
    }
  }

  Take& take_;
  const Config& config_;
  Environment& environment_;
  bool judges_;
};

}  // namespace

void stand_in_for_models(StandIns& stand_ins, Take& take, const Config& config, Environment& environment, bool judges) {
  const auto models = std::make_shared<ModelStandIn>(take, config, environment, judges);
  stand_ins.model = std::bind_front(&ModelStandIn::answer, models);
  stand_ins.limits = std::bind_front(&ModelStandIn::limits, models);
  stand_ins.silent_window = std::bind_front(&ModelStandIn::silent_window, models);
  stand_ins.outside = &environment;
}

}  // namespace confab::cases
