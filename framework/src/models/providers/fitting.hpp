#pragma once

#include <confab/environment.hpp>
#include <confab/error.hpp>
#include <confab/provider.hpp>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "models/providers/hints.hpp"
#include "models/providers/output_offer.hpp"
#include "models/providers/thinking_tags.hpp"
#include "models/providers/tool_offer.hpp"
#include "models/request/lessons.hpp"

namespace confab {

class FittedCall;

/// Fits the calls of one model to its service: by what known_services.cpp and known_models.txt say, and by what the
/// service refuses. What a call gives up is kept for later calls only if it then succeeds.
class Fitter {
 public:
  /// `options` is the model's further fields of each request.
  Fitter(Environment& environment, Protocol protocol, const KnownService& service, const Model& model,
         const Json& options);

  /// Calls `send`, and again for as long as a refusal names something that the request can do without.
  Task<Reply> generate(ModelCall& call, std::function<Task<Reply>(FittedCall&)> send);

 private:
  friend class FittedCall;

  Task<> recall_lessons(const Lessons& lessons);
  void learn_if_thinks_first(bool thinks_first, ModelCall& call);

  Environment& environment_;
  Protocol protocol_;
  SchemaRule schemas_;
  std::string model_name_;
  HintPlanner hints_;
  OutputHabits outputs_;
  Quirks quirks_;
  /// By all the hints that were wanted together, since a refusal may be of one value, or of a pair.
  std::map<std::string, HintSet> refused_hints_;
  std::shared_ptr<const ToolLessons> tool_lessons_ = std::make_shared<const ToolLessons>();
  /// The latest, which most calls can use again.
  std::shared_ptr<const ToolOffer> offer_;
  /// The tools that the log last said to be left out.
  std::vector<std::string> logged_;
  /// Whether a reply is expected to begin with reasoning that a lone tag ends: as the last one did, else by its name.
  bool begins_thinking_;
  bool is_named_as_thinking_;
  /// What the next process will expect; nothing until the lessons have been read.
  std::optional<bool> kept_begins_thinking_;
};

/// A call as its service takes it. Reasoning that comes as tagged text is passed on as reasoning.
class FittedCall final : public ModelCall {
 public:
  FittedCall(Fitter& fitter, ModelCall& call);

  [[nodiscard]] const Request& request() const override { return refitted_ ? *refitted_ : call_.request(); }
  void stream_text(std::string_view text) override;
  void stream_reasoning(std::string_view text) override;
  void reset() override;
  void passed_over(std::string_view what) override { call_.passed_over(what); }
  [[nodiscard]] Duration tolerated_delay() const override { return call_.tolerated_delay(); }
  [[nodiscard]] Continuity* continuity() override { return call_.continuity(); }
  [[nodiscard]] TraceContext trace() const override { return call_.trace(); }

  [[nodiscard]] Quirks quirks() const { return quirks_; }
  /// The request's hints, output and required call, as a patch for `changed_fields`; empty if they need none.
  [[nodiscard]] const std::string& field_changes() const { return plan_.changes; }

  /// From a provider that can do without the request's `messages` once the reply has begun to stream.
  void send_history_once() { sends_history_once_ = true; }
  /// Then some of them may be gone, and the request must not be sent again.
  [[nodiscard]] bool lacks_history() const { return lacks_history_; }

  /// Changes the call so that it avoids `error`. Returns false if it cannot.
  bool yield_to(const Error& error);

 private:
  friend class Fitter;

  void fit();
  bool learn_quirk(std::string_view refusal);
  bool learn_from(std::string_view words, bool is_refusal);
  /// The service has taken the request.
  void begin();
  void let_history_go();
  void show(const ThinkingSplitter::Pieces& pieces);
  void show_untagged(std::string_view text);
  [[nodiscard]] bool was_cut_while_thinking(const Reply& reply) const;
  void settle_thinking(Reply& reply);
  Reply finish(Reply reply);

  Fitter& fitter_;
  ModelCall& call_;
  Quirks quirks_;
  std::shared_ptr<const ToolLessons> tool_lessons_;
  std::shared_ptr<const ToolOffer> offer_;
  /// Set if the request has an `output` or a `required_call`.
  std::optional<OutputOffer> output_;
  /// Set if the tools or the words had to change.
  std::unique_ptr<Request> refitted_;
  std::string wanted_hints_;
  HintSet refused_hints_ = 0;
  HintPlan plan_;
  ThinkingSplitter splitter_;
  LoneTagFinder finder_;
  /// What comes before a lone tag is shown as reasoning at once.
  bool expects_thinking_;
  bool sends_history_once_ = false;
  bool lacks_history_ = false;
  /// Reasoning came apart from the text, or in a whole block, so a lone tag is part of the answer.
  bool has_reasoned_ = false;
  bool has_yielded_ = false;
  bool has_begun_ = false;
};

}  // namespace confab
