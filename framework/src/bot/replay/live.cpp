#include "bot/replay/live.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "bot/replay/judge.hpp"
#include "models/request/reply.hpp"

namespace confab::replay {
namespace {

Amount amount_of(const Usage& usage, const Model& model) {
  return {model.price ? model.price->of(usage) : 0, usage.input_tokens + usage.output_tokens};
}

std::int64_t output_limit(const Request& request, const Model& model) {
  return std::min(request.sampling.max_output.value_or(model.max_output), model.max_output);
}

/// The most that a try can come to: with nothing cached, or all of it written to the cache, and a full reply.
Amount worst_case(std::int64_t input_tokens, std::int64_t output_tokens, const Model& model) {
  const Amount plain = amount_of({.input_tokens = input_tokens, .output_tokens = output_tokens}, model);
  const Amount written = amount_of(
      {.input_tokens = input_tokens, .output_tokens = output_tokens, .cache_write_tokens = input_tokens}, model);
  return plain.cost > written.cost ? plain : written;
}

/// confab's estimate errs high for most text. This is what to multiply it by, where the record says otherwise.
double margin_for(const Sample& sample, const ReadyModel& ready) {
  const auto estimate = static_cast<double>(TokenScale(ready.tokenizer.get()).of(sample.request));
  return std::max(1.0, 1.1 * static_cast<double>(sample.expected.front().input_tokens) / estimate);
}

std::int64_t with_margin(std::int64_t tokens, double margin) {
  return static_cast<std::int64_t>(static_cast<double>(tokens) * margin) + 1;
}

/// Apart from the order of keys and white space.
bool is_same_call(const ToolCall& one, const ToolCall& other) {
  const auto parsed = [](const std::string& text) {
    return nlohmann::json::parse(dump_json(parse_json(is_blank(text) ? "{}" : text)));
  };
  try {
    return one.name == other.name && parsed(one.arguments) == parsed(other.arguments);
  } catch (const Error&) {
    return one.arguments == other.arguments;
  }
}

/// The recorded call that ended the turn, if `call` is of that tool. No model reads its result, so any arguments do.
const RecordedTool* ending_like(const ToolCall& call, const Sample& sample) {
  const auto found = std::ranges::find_if(
      sample.tools, [&call](const RecordedTool& tool) { return tool.last_words && tool.call.name == call.name; });
  return found != sample.tools.end() ? &*found : nullptr;
}

class LiveRun {
 public:
  LiveRun(Environment& environment, const LivePlan& plan)
      : environment_(environment), plan_(plan), supervisor_(environment) {}

  Task<LiveResult> run(const std::vector<Sample>& samples) {
    for (const Sample& sample : samples) {
      Answer& answer = result_.answers.emplace_back();
      if (const std::optional<Error> error = co_await attempt(converse(sample, answer)))
        answer.fault = words_for(*error);
      if (plan_.judge != nullptr && answer.fault.empty()) {
        if (const std::optional<Error> error = co_await attempt(judge(sample, answer)))
          answer.judgement = Judgement{Verdict::unclear, "The judge gave no verdict. " + words_for(*error)};
      }
      if (plan_.on_progress) plan_.on_progress(result_.answers.size());
    }
    co_await supervisor_.join();
    co_return std::move(result_);
  }

 private:
  [[nodiscard]] std::string words_for(const Error& error) const {
    if (error.refusal() == Refusal::budget) return "Not asked: it could have passed the cap.";
    if (error.code() == Errc::cancelled) return "Not asked: the run was stopped.";
    return "The call failed: " + excerpt(environment_.redact(error.what()), 500);
  }

  /// Each try is counted at its worst until its service says what it took.
  Task<Settlement> reserve(Amount most, const Model& model) {
    Amount sum = committed_;
    sum += most;
    if (sum.cost > plan_.cap.cost || sum.tokens > plan_.cap.tokens) {
      result_.met_cap = true;
      throw Error(Refusal::budget, "the cap is reached");
    }
    co_return [this, before = std::exchange(committed_, sum), &model](std::optional<Usage> usage) -> Task<> {
      if (usage) (committed_ = before) += amount_of(*usage, model);
      co_return;
    };
  }

  Task<Reply> ask(const ReadyModel& ready, Request request, Message prompt, double margin, Spending& spent) {
    if (plan_.stop != nullptr && plan_.stop->requested()) throw Error(Errc::cancelled, "cancelled");
    const Model& model = ready.model;
    request.sampling.max_output = output_limit(request, model);
    // The replay has fitted it already, by a better count than there is here.
    CallPlan plan{ready,
                  {model, ready.provider->rules(), std::move(prompt), std::numeric_limits<std::int32_t>::max(),
                   TokenScale(ready.tokenizer.get())}};
    plan.stop = plan_.stop;
    plan.admit = [this, &model, margin](const Request& sent, std::int64_t tokens) {
      return reserve(worst_case(with_margin(tokens, margin), output_limit(sent, model), model), model);
    };
    plan.on_billed = [this, &spent](const Call& call) {
      spent.add(call);
      result_.spent.add(call);
    };
    co_return (co_await call_model(environment_, supervisor_, request, std::move(plan))).reply;
  }

  /// Adds the recorded results of the reply's calls. Returns false if one has none.
  static bool answer_calls(const Sample& sample, const Message& reply, Request& request, Answer& answer) {
    bool has_all = true;
    for (const Part& part : reply.parts()) {
      const auto* call = part.as<ToolCall>();
      if (call == nullptr) continue;
      std::optional<ToolResult>& result = answer.calls.emplace_back(*call, std::nullopt).second;
      // A call that was made several times gets its results in their order.
      auto repeats =
          std::ranges::count_if(answer.calls, [call](const auto& one) { return is_same_call(one.first, *call); });
      for (const RecordedTool& tool : sample.tools) {
        if (is_same_call(tool.call, *call) && repeats-- > 0)
          result = ToolResult{call->id, tool.result.text, tool.result.is_error};
      }
      if (const RecordedTool* ending = ending_like(*call, sample)) result = ToolResult{call->id, ending->result.text};
      if (result) request.messages.emplace_back(MessageFields{.role = Role::tool, .parts = {*result}});
      has_all = has_all && result;
    }
    return has_all;
  }

  Task<> converse(const Sample& sample, Answer& answer) {
    constexpr std::size_t most_further_rounds = 3;
    const ReadyModel& ready = plan_.model(sample.choice.model);
    Request request = sample.request;
    for (std::size_t round = 0; round < sample.expected.size() + most_further_rounds; ++round) {
      Reply reply =
          co_await ask(ready, request, sample.request.messages.back(), margin_for(sample, ready), answer.spent);
      prepare_reply(reply);
      answer.text = valid_utf8(reply.text());
      if (reply.stop == Stop::length) answer.text += "\n\n[It ran into max_output.]";
      if (!has_calls(reply.parts)) co_return;
      const Message message(storable_reply(std::move(reply)));
      request.messages.push_back(message);
      request.required_call.reset();
      if (!answer_calls(sample, message, request, answer)) {
        answer.fault = "It made a call that the recorded turn did not, so there was no result to give it.";
        co_return;
      }
      for (const auto& [call, result] : answer.calls) {
        const RecordedTool* ending = ending_like(call, sample);
        if (ending == nullptr) continue;
        answer.text = ending->last_words.value_or("");
        co_return;
      }
    }
    answer.fault = "It kept calling tools.";
  }

  Task<> judge(const Sample& sample, Answer& answer) {
    if (trimmed(answer.text) == trimmed(sample.old_reply)) {
      answer.judgement = Judgement{Verdict::same, "The replies are the same, so the judge was not asked."};
      co_return;
    }
    std::vector<std::string> answers;
    Spending spent;
    for (const Order order : {Order::old_first, Order::new_first}) {
      const Request request = question_for_judge(sample, answer.text, order);
      const Reply reply = co_await ask(*plan_.judge, request, request.messages.back(), 1, spent);
      answers.push_back(valid_utf8(reply.text()));
    }
    answer.judgement = judgement_from(answers.front(), answers.back());
  }

  Environment& environment_;
  const LivePlan& plan_;
  Supervisor supervisor_;
  Amount committed_;
  LiveResult result_;
};

}  // namespace

Amount& Amount::operator+=(const Amount& more) {
  cost += more.cost;
  tokens += more.tokens;
  return *this;
}

Quotation quote(const std::vector<Sample>& samples, const LivePlan& plan) {
  Quotation quotation;
  const auto add = [&quotation](const Model& model, const Usage& expected, std::int64_t most_input,
                                std::int64_t most_output) {
    ++quotation.calls;
    // Turns from all over the history share little that a cache could hold.
    quotation.expected +=
        amount_of({.input_tokens = expected.input_tokens, .output_tokens = expected.output_tokens}, model);
    quotation.most += worst_case(most_input, most_output, model);
    if (!model.price && std::ranges::count(quotation.unpriced, model.name) == 0)
      quotation.unpriced.push_back(model.name);
  };
  for (const Sample& sample : samples) {
    const ReadyModel& ready = plan.model(sample.choice.model);
    const std::int64_t first =
        with_margin(TokenScale(ready.tokenizer.get()).of(sample.request), margin_for(sample, ready));
    for (const Usage& usage : sample.expected) {
      const std::int64_t added = std::max<std::int64_t>(usage.input_tokens - sample.expected.front().input_tokens, 0);
      add(ready.model, usage, first + 2 * added, output_limit(sample.request, ready.model));
    }
    if (plan.judge == nullptr) continue;
    constexpr std::int64_t usual_verdict_tokens = 40;
    const std::int64_t shown =
        TokenScale(plan.judge->tokenizer.get()).of(question_for_judge(sample, sample.old_reply, Order::old_first));
    const std::int64_t longest_reply = std::min<std::int64_t>(2 * ready.model.max_output, judged_reply_bytes / 2);
    for (int order = 0; order < 2; ++order) {
      add(plan.judge->model, {.input_tokens = shown * 3 / 4, .output_tokens = usual_verdict_tokens},
          shown + longest_reply, plan.judge->model.max_output);
    }
  }
  return quotation;
}

Task<LiveResult> ask_live(Environment& environment, const std::vector<Sample>& samples, const LivePlan& plan) {
  LiveRun run(environment, plan);
  co_return co_await run.run(samples);
}

}  // namespace confab::replay
