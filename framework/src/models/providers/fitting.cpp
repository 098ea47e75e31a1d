#include "models/providers/fitting.hpp"

#include <algorithm>
#include <confab/async.hpp>

#include "base/strings.hpp"

namespace confab {
namespace {

/// Callers can bring ever new hints, and what is forgotten is merely learnt again.
constexpr std::size_t most_hint_lessons = 1024;

Quirks starting_quirks(Protocol protocol, const KnownService& service, const Model& model) {
  if (protocol != Protocol::chat) return 0;
  // A router, which puts the maker's name first, reaches the model by an API of its own choice.
  const auto known = model.id.find('/') == std::string::npos ? find_known_model(model.id) : std::nullopt;
  const bool must_choose = known && known->chat_tools == KnownModel::Taken::without_reasoning;
  return service.quirks | (must_choose ? quirk::tools_without_reasoning : 0);
}

bool mentions_all(std::string_view text, const Wordings& words) {
  return std::ranges::all_of(words, [text](std::string_view word) { return mentions(text, {word}); });
}

bool is_opened_by_template(const Model& model) {
  return std::ranges::any_of(service_words().opened_by_template,
                             [&model](const Wordings& words) { return mentions_all(model.id, words); });
}

const Lessons* lessons_in(ModelCall& call) {
  const auto* learning = dynamic_cast<const LearningCall*>(&call);
  return learning != nullptr && learning->lessons.recall ? &learning->lessons : nullptr;
}

Quirks quirks_shown_by(std::string_view refusal, Quirks candidates) {
  for (const QuirkSign& sign : service_words().quirks) {
    if ((candidates & sign.quirk) != 0 && mentions_all(refusal, sign.words)) return sign.quirk;
  }
  return 0;
}

}  // namespace

Fitter::Fitter(Environment& environment, Protocol protocol, const KnownService& service, const Model& model,
               const Json& options)
    : environment_(environment),
      protocol_(protocol),
      schemas_(service.schemas),
      model_name_(model.name),
      hints_(protocol, service, model, options),
      outputs_(protocol, service, model.name, options),
      quirks_(starting_quirks(protocol, service, model)),
      begins_thinking_(is_opened_by_template(model)),
      is_named_as_thinking_(begins_thinking_) {}

Task<> Fitter::recall_lessons(const Lessons& lessons) {
  const Json kept = co_await lessons.recall();
  if (kept_begins_thinking_) co_return;
  begins_thinking_ = kept.value("thinks_first", begins_thinking_);
  kept_begins_thinking_ = kept.value("thinks_first", is_named_as_thinking_);
}

void Fitter::learn_if_thinks_first(bool thinks_first, ModelCall& call) {
  begins_thinking_ = thinks_first;
  const Lessons* lessons = kept_begins_thinking_ == !thinks_first ? lessons_in(call) : nullptr;
  if (lessons == nullptr) return;
  kept_begins_thinking_ = thinks_first;
  lessons->keep(Json{{"thinks_first", thinks_first}});
}

Task<Reply> Fitter::generate(ModelCall& call, std::function<Task<Reply>(FittedCall&)> send) {
  // What cannot be read now is only learned again.
  if (const Lessons* lessons = kept_begins_thinking_ ? nullptr : lessons_in(call))
    co_await attempt(recall_lessons(*lessons));
  FittedCall fitted(*this, call);
  while (true) {
    try {
      co_return fitted.finish(co_await send(fitted));
    } catch (const Error& error) {
      if (fitted.yield_to(error)) continue;
      if (quirks_shown_by(error.what(), quirk::tools_without_reasoning) == 0) throw;
      throw error.with_message(std::string(error.what()) + "; give this model `provider: openai-responses`");
    }
  }
}

FittedCall::FittedCall(Fitter& fitter, ModelCall& call)
    : fitter_(fitter),
      call_(call),
      quirks_(fitter.quirks_),
      tool_lessons_(fitter.tool_lessons_),
      expects_thinking_(fitter.begins_thinking_) {
  if (const Request& asked = call.request(); asked.output || asked.required_call)
    output_.emplace(fitter.outputs_, asked);
  fit();
}

void FittedCall::fit() {
  const Request& asked = call_.request();
  refitted_.reset();
  if (!asked.tools.empty()) {
    const bool takes_few = (quirks_ & quirk::few_tools) != 0;
    std::shared_ptr<const ToolOffer>& latest = fitter_.offer_;
    if (!latest || !latest->is_for(asked.tools, tool_lessons_.get(), takes_few)) {
      latest = std::make_shared<const ToolOffer>(asked.tools, fitter_.schemas_, tool_lessons_, takes_few,
                                                 fitter_.model_name_);
    }
    offer_ = latest;
    if (offer_->tools() != asked.tools) {
      refitted_ = std::make_unique<Request>(asked);
      refitted_->tools = offer_->tools();
    }
  }

  Json wanted = fitter_.hints_.wanted_by(request());
  const bool must_not_reason = (quirks_ & quirk::tools_without_reasoning) != 0 && !request().tools.empty();
  if (!wanted.is_null() && (has_yielded_ || !fitter_.refused_hints_.empty())) {
    wanted_hints_ = digest(dump_json(wanted), 32) + (request().tools.empty() ? "" : " with tools");
    const auto lesson = fitter_.refused_hints_.find(wanted_hints_);
    if (lesson != fitter_.refused_hints_.end()) refused_hints_ |= lesson->second;
  }
  plan_ = fitter_.hints_.plan(std::move(wanted), refused_hints_, must_not_reason);
  if (!output_) return;
  if (!refitted_) refitted_ = std::make_unique<Request>(asked);
  output_->apply(*refitted_, plan_);
}

bool FittedCall::learn_quirk(std::string_view refusal) {
  Quirks candidates = fitter_.protocol_ == Protocol::chat ? ~quirk::few_tools : 0;
  if (request().tools.size() > few_tools_limit) candidates |= quirk::few_tools;
  const Quirks shown = quirks_shown_by(refusal, candidates & ~quirks_);
  quirks_ |= shown;
  return shown != 0;
}

bool FittedCall::learn_from(std::string_view words, bool is_refusal) {
  if ((output_ && output_->yield_if_named(words)) || learn_quirk(words)) return true;
  // The schema comes first, since one of its properties may be named as a hint is.
  if (auto lessons = offer_ ? offer_->after(words) : nullptr) {
    tool_lessons_ = std::move(lessons);
    return true;
  }
  if (const HintSet blamed = is_refusal ? fitter_.hints_.blamed_by(words, plan_.sent) : 0; blamed != 0) {
    refused_hints_ |= blamed;
    return true;
  }
  return output_ && output_->yield_anyway(words, is_refusal);
}

bool FittedCall::yield_to(const Error& error) {
  // llama.cpp answers with 500 when a chat template or a schema is at fault.
  const bool is_refusal = error.code() == Errc::request_refused;
  if (has_begun_ || (!is_refusal && error.code() != Errc::unavailable) || !learn_from(error.what(), is_refusal))
    return false;
  has_yielded_ = true;
  fit();
  return true;
}

void FittedCall::begin() {
  if (std::exchange(has_begun_, true)) return;
  for (const std::string& what : plan_.passed_over) call_.passed_over(what);
  if (!offer_) return;
  const bool is_news = !offer_->passed_over().empty() && offer_->passed_over() != fitter_.logged_;
  if (is_news) fitter_.logged_ = offer_->passed_over();
  for (const std::string& what : offer_->passed_over()) {
    call_.passed_over(what);
    if (is_news) fitter_.environment_.log(LogLevel::warning, what);
  }
}

void FittedCall::let_history_go() {
  sends_history_once_ = false;
  auto* own = dynamic_cast<LearningCall*>(&call_);
  lacks_history_ = own != nullptr && own->let_history_go();
  if (lacks_history_ && refitted_) refitted_->messages = std::vector<Message>();
}

void FittedCall::stream_text(std::string_view text) {
  begin();
  if (sends_history_once_) let_history_go();
  splitter_.is_answering() ? show_untagged(text) : show(splitter_.take(text));
}

void FittedCall::stream_reasoning(std::string_view text) {
  begin();
  if (sends_history_once_) let_history_go();
  has_reasoned_ = has_reasoned_ || (!text.empty() && finder_.passed().empty() && finder_.held().empty());
  call_.stream_reasoning(text);
}

void FittedCall::show(const ThinkingSplitter::Pieces& pieces) {
  if (!pieces.reasoning.empty()) call_.stream_reasoning(pieces.reasoning);
  has_reasoned_ = has_reasoned_ || splitter_.has_opened();
  if (!pieces.text.empty()) show_untagged(pieces.text);
}

void FittedCall::show_untagged(std::string_view text) {
  if (has_reasoned_ || finder_.is_found()) return call_.stream_text(text);
  std::string_view sure = finder_.take(text);
  if (finder_.is_found() && !expects_thinking_) {
    // At once, since a client that cannot take text back now ends the turn.
    fitter_.learn_if_thinks_first(true, call_);
    call_.reset();
    sure = finder_.passed();
  }
  if (!sure.empty()) expects_thinking_ || finder_.is_found() ? call_.stream_reasoning(sure) : call_.stream_text(sure);
  if (finder_.is_found()) call_.stream_text(finder_.answer());
}

void FittedCall::reset() {
  splitter_ = {};
  finder_ = {};
  has_reasoned_ = false;
  call_.reset();
}

bool FittedCall::was_cut_while_thinking(const Reply& reply) const {
  return expects_thinking_ && !has_reasoned_ && reply.stop == Stop::length && reply.parts.size() == 1 &&
         reply.parts.front().as<Text>() != nullptr && reply.text().find("</think>") == std::string::npos;
}

void FittedCall::settle_thinking(Reply& reply) {
  show(splitter_.finish());
  if (was_cut_while_thinking(reply)) {
    reply.parts = {Reasoning{reply.text()}};
    return;
  }
  const bool is_unopened = !has_reasoned_ && separate_unopened_thinking(reply);
  if (!is_unopened) separate_thinking(reply);
  // Calls alone show nothing of how an answer begins.
  if (is_unopened || (reply.stop == Stop::end && !reply.text().empty()))
    fitter_.learn_if_thinks_first(is_unopened, call_);

  // Only the whole reply tells for sure, so the stream may have taken reasoning for the answer, or the other way round.
  const bool was_taken_for_thinking = finder_.is_found() || (expects_thinking_ && !finder_.passed().empty());
  if (is_unopened != was_taken_for_thinking || (splitter_.is_inside() && !reply.text().empty())) {
    call_.reset();
    if (is_unopened && !finder_.passed().empty()) call_.stream_reasoning(finder_.passed());
    if (const std::string text = reply.text(); !text.empty()) call_.stream_text(text);
  } else if (!is_unopened && !finder_.held().empty()) {
    call_.stream_text(finder_.held());
  }
}

Reply FittedCall::finish(Reply reply) {
  begin();
  settle_thinking(reply);
  if (!has_yielded_) return reply;
  fitter_.quirks_ |= quirks_;
  fitter_.tool_lessons_ = tool_lessons_;
  if (output_) output_->keep_lessons();
  if (fitter_.refused_hints_.size() == most_hint_lessons) fitter_.refused_hints_.clear();
  if (refused_hints_ != 0 && !wanted_hints_.empty()) fitter_.refused_hints_[wanted_hints_] = refused_hints_;
  return reply;
}

}  // namespace confab
