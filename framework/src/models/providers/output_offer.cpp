#include "models/providers/output_offer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/strings.hpp"
#include "models/providers/output_schema.hpp"
#include "models/request/output_words.hpp"

namespace confab {
namespace {

/// Callers can bring ever new schemas, and what is forgotten is merely learnt again.
constexpr std::size_t most_output_lessons = 1024;

bool thinks_within_budget(const Json& options) {
  const Json thinking = options.value("thinking", Json());
  return thinking.is_object() && thinking.value("type", Json()) == "enabled";
}

/// Any tool, if `tool` is empty. A null takes away what the model's own `options` may have there.
Json tool_choice_for(Protocol protocol, const std::string& tool) {
  if (protocol == Protocol::messages)
    return tool.empty() ? Json{{"type", "any"}, {"name", nullptr}} : Json{{"type", "tool"}, {"name", tool}};
  if (tool.empty()) return "required";
  if (protocol == Protocol::responses) return {{"type", "function"}, {"name", tool}};
  return {{"type", "function"}, {"function", {{"name", tool}}}};
}

}  // namespace

OutputHabits::OutputHabits(Protocol spoken, const KnownService& service, std::string name, const Json& options)
    : protocol(spoken),
      rule(service.outputs),
      // Anthropic's Chat Completions ignore the format.
      shows_output(service.shows_output && (rule != OutputRule::closed || protocol == Protocol::messages)),
      takes_required_call(protocol != Protocol::messages || !thinks_within_budget(options)),
      model_name(std::move(name)) {}

OutputOffer::OutputOffer(OutputHabits& habits, const Request& asked)
    : habits_(habits), is_correction_(is_correction(asked)) {
  if (!asked.output) return;
  forms_ = forms_of(*asked.output);
  output_lesson_ = digest(asked.output->schema, 32) + (asked.tools.empty() ? "" : " with tools");
}

std::vector<OutputOffer::Form> OutputOffer::forms_of(const OutputFormat& output) const {
  const Json schema = parse_json(output.schema);
  const bool has_json_mode = habits_.protocol != Protocol::messages;
  const Form any_object{.is_partial = true};
  if (output.schema == OutputFormat().schema) return has_json_mode ? std::vector{any_object} : std::vector<Form>();

  std::vector<Form> forms;
  const bool must_require = habits_.rule != OutputRule::closed;
  const auto add_closed = [&](bool with_bounds) {
    std::optional<ClosedSchema> closed = closed_schema(schema, {with_bounds, must_require});
    if (!closed || std::ranges::count(forms, closed->schema, &Form::schema) > 0) return;
    if (closed->has_optional && habits_.rule == OutputRule::all_required) return;
    forms.push_back({std::move(closed->schema), !closed->has_optional, closed->is_partial});
  };
  const bool is_object = schema.value("type", Json()) == "object";
  if (habits_.rule == OutputRule::unknown) forms.push_back({schema_for_grammar(schema), true, true});
  if (habits_.rule == OutputRule::all_required) add_closed(true);
  add_closed(false);
  if (is_object && has_json_mode) {
    if (habits_.rule == OutputRule::all_required) forms.push_back({schema, false});
    forms.push_back(any_object);
  }
  return forms;
}

std::size_t OutputOffer::refused(const std::string& lesson) const {
  const auto& lessons = refused_forms_.contains(lesson) ? refused_forms_ : habits_.refused_forms;
  const auto found = lessons.find(lesson);
  return found == lessons.end() ? 0 : found->second;
}

void OutputOffer::apply(Request& request, HintPlan& plan) {
  Json changes = plan.changes.empty() ? Json::object() : parse_json(plan.changes);
  if (request.output) offer_output(request, changes, plan.passed_over);
  if (request.required_call) offer_required_call(request, changes, plan.passed_over);
  if (!changes.empty()) plan.changes = dump_json(changes);
}

void OutputOffer::offer_output(Request& request, Json& changes, std::vector<std::string>& remarks) {
  // A grammar leaves no way to call a tool. Once the model has chosen to answer, it needs none.
  const bool may_need_tools = !request.tools.empty() && (request.required_call || !is_correction_);
  const std::size_t form = refused(output_lesson_);
  sends_output_ = form < forms_.size() && (habits_.shows_output || !may_need_tools);
  if (sends_output_) write(*request.output, forms_[form], changes);
  if (!sends_output_ || !habits_.shows_output || forms_[form].is_partial) tell_output(request);

  const std::string& model = habits_.model_name;
  if (form >= forms_.size()) {
    remarks.push_back(fmt::format("the reply's schema is told only in words, since {} {}", model,
                                  form > 0 ? "refuses it" : "takes none of its kind"));
  } else if (!sends_output_) {
    remarks.push_back(fmt::format("the reply's schema is first told only in words, so that {} can call tools", model));
  } else if (form > 0) {
    remarks.push_back(fmt::format("the reply's schema is sent in a looser form, since {} refuses it as it is", model));
  }
}

void OutputOffer::write(const OutputFormat& output, const Form& form, Json& changes) const {
  if (habits_.protocol == Protocol::messages) {
    Json& schema = (changes["output_config"]["format"] = {{"type", "json_schema"}, {"schema", form.schema}})["schema"];
    if (!output.description.empty()) schema["description"] = output.description;
    return;
  }
  Json fields;
  if (!form.schema.is_null()) {
    fields = {{"name", is_plain_name(output.name, 64) ? output.name : "reply"},
              {"strict", form.is_strict},
              {"schema", form.schema}};
    if (!output.description.empty()) fields["description"] = output.description;
  }
  const char* type = form.schema.is_null() ? "json_object" : "json_schema";
  if (habits_.protocol == Protocol::chat) {
    changes["response_format"] = {{"type", type}, {"json_schema", std::move(fields)}};
    return;
  }
  fields["type"] = type;
  changes["text"]["format"] = std::move(fields);
}

void OutputOffer::offer_required_call(Request& request, Json& changes, std::vector<std::string>& remarks) {
  std::string tool = request.required_call->tool;
  const auto is_other = [&tool](const auto& offered) { return !tool.empty() && offered->name != tool; };
  const bool is_offered = !std::ranges::all_of(request.tools, is_other);
  // Some services pass over a tool's name in silence. Leaving out the others costs the cache, so it comes second.
  if (is_offered && is_correction_) std::erase_if(request.tools, is_other);
  if (request.tools.size() == 1 && !habits_.shows_output) tool.clear();

  call_lesson_ = tool.empty() ? "any call" : "a named call";
  sends_call_ = is_offered && habits_.takes_required_call && refused(call_lesson_) == 0;
  if (!sends_call_) {
    if (!is_correction_) tell_required_call(request);
    remarks.push_back(
        fmt::format("the tool call is asked for only in words, since {} cannot be forced", habits_.model_name));
    return;
  }
  const Json choice = tool_choice_for(habits_.protocol, tool);
  if (choice.is_object()) {
    // A hint may stand beside it.
    changes["tool_choice"].update(choice);
  } else {
    changes["tool_choice"] = choice;
  }
}

bool OutputOffer::loosen_output_if(bool is_blamed) {
  if (!sends_output_ || !is_blamed) return false;
  refused_forms_.insert_or_assign(output_lesson_, refused(output_lesson_) + 1);
  return true;
}

bool OutputOffer::yield_if_named(std::string_view refusal) {
  const ServiceWords& words = service_words();
  if (loosen_output_if(mentions(refusal, words.bad_output))) return true;
  if (!sends_call_ || !mentions(refusal, words.bad_required_call) || mentions(refusal, {"parallel"})) return false;
  refused_forms_[call_lesson_] = 1;
  return true;
}

bool OutputOffer::yield_anyway(std::string_view refusal, bool is_sure) {
  if (loosen_output_if(mentions(refusal, service_words().bad_schema))) return true;
  if (!is_sure || (!sends_output_ && !sends_call_)) return false;
  if (sends_output_) refused_forms_[output_lesson_] = forms_.size();
  if (sends_call_) refused_forms_[call_lesson_] = 1;
  return true;
}

void OutputOffer::keep_lessons() const {
  if (habits_.refused_forms.size() >= most_output_lessons) habits_.refused_forms.clear();
  for (const auto& [lesson, count] : refused_forms_) habits_.refused_forms[lesson] = count;
}

}  // namespace confab
