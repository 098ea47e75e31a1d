#include "cases/case_description.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "config/description.hpp"
#include "config/free_form.hpp"
#include "config/text_checks.hpp"
#include "program/faults.hpp"

namespace confab::cases {
namespace {

using Kind = YamlNode::Kind;

std::optional<std::string> check_pattern(const std::string& pattern) {
  const RE2 compiled(pattern, RE2::Quiet);
  if (compiled.ok()) return std::nullopt;
  return fmt::format("`pattern` is no regular expression in RE2's syntax ({}); for plain text, use `contains`",
                     compiled.error());
}

std::optional<std::string> check_time(const std::string& time) {
  if (parse_time(trimmed(time))) return std::nullopt;
  return fmt::format("`time` cannot be {}; write it as in 2026-03-01T09:30:00Z", shown(time));
}

std::optional<std::string> check_object(const std::string& json) {
  if (trimmed(json).starts_with('{') && Json::accept(json)) return std::nullopt;
  return "this must be a mapping; write it as in {id: 17}";
}

std::optional<std::string> check_not_blank(const std::string& text) {
  return is_blank(text) ? std::optional("this is empty, so it checks nothing; give it some text") : std::nullopt;
}

Option id_option(std::string name, std::string help) {
  const auto check = [name](const std::string& id) -> std::optional<std::string> {
    const auto fault = cli::fault_in_id(id);
    return fault ? std::optional(fmt::format("`{}` {}", name, *fault)) : std::nullopt;
  };
  return Option::text(std::move(name), std::move(help)).checked_by(check);
}

std::vector<Option> call_fields() {
  return {Option::text("name", "The tool's name.").required(),
          Option::text("arguments", "What the call's arguments must include.").checked_by(check_object)};
}

Option describe_results() {
  std::vector<Option> fields = call_fields();
  fields.push_back(Option::text("result", "What the tool gives: text, or data, which is sent as JSON."));
  fields.push_back(Option::text("error", "What the tool fails with."));
  return Option::list_of(Option::object("tools", "Canned results.", std::move(fields)));
}

Option describe_expectations() {
  return Option::object(
      "expect", "What must be true of the turn.",
      {Option::text("text", "The whole reply."),
       Option::list_of(Option::text("contains", "Texts that the reply has.").checked_by(check_not_blank)),
       Option::list_of(Option::text("lacks", "Texts that the reply does not have.").checked_by(check_not_blank)),
       Option::list_of(
           Option::text("pattern", "Regular expressions that match in the reply.").checked_by(check_pattern)),
       Description::json_or_path("schema", "A JSON Schema that the reply fits, or a file with one."),
       Option::list_of(Description::abridged("calls", "Calls that the model makes.", call_fields())),
       Option::list_of(Description::abridged("never_calls", "Calls that the model does not make.", call_fields())),
       Option::text("model", "The entry under `models` that answers."),
       Option::number("max_cost", "The most that the turn may cost.").between(0, 1e6),
       Option::list_of(
           Option::text("judge", "Questions that the judge must answer with yes.").checked_by(check_not_blank)),
       Option::choice("status", "How the turn ends.", {"completed", "awaiting_approval", "failed"}),
       Option::text("error", "The code of the error with which it fails.")});
}

Option describe_turns() {
  return Option::list_of(
             Option::object(
                 "turns", "What is said, in order.",
                 {Option::text("say", "The user's message, or a slash command."),
                  Option::list_of(Option::path("files", "Files to send with it.")),
                  Option::text("metadata", "What hooks and tools see with it.").checked_by(check_object),
                  id_option("user", "Whose conversation it is."),
                  id_option("author", "Who writes, if that is someone else."),
                  id_option("conversation", "Which of that user's conversations."),
                  Option::duration("after", "The time since the turn before.").defaults_to("1m"),
                  Option::boolean("restart", "Restarts the bot first."), describe_results(), describe_expectations()}))
      .required();
}

/// The keys that the file has for all cases, and each case for itself.
std::vector<Option> with_shared_keys(std::vector<Option> fields) {
  fields.push_back(id_option("user", "Who talks to the bot."));
  fields.push_back(Option::text("time", "When the first turn begins.").checked_by(check_time));
  fields.push_back(describe_results());
  fields.push_back(Option::list_of(Option::text("run_tools", "The tools that may really run.")));
  return fields;
}

Json data_in(const YamlNode& node, std::string_view key, Faults& faults) {
  if (node.kind == Kind::null) return nullptr;
  if (node.kind == Kind::scalar) {
    report_cut_text(node, key, faults);
    return free_form_scalar(node, node.text, key, Meant::as_written, faults);
  }
  Json data = node.kind == Kind::list ? Json::array() : Json::object();
  for (const YamlNode::Entry& entry : node.entries) {
    if (node.kind == Kind::list) {
      data.push_back(data_in(*entry.value, key, faults));
    } else {
      data.get_ref<Json::object_t&>().emplace_back(entry.key, data_in(*entry.value, entry.key, faults));
    }
  }
  return data;
}

/// Null for what no description covers.
const Description* description_of(const YamlNode::Entry& entry, const Description* outer) {
  if (outer == nullptr) return nullptr;
  const bool has_items = outer->type == Option::Type::list || outer->type == Option::Type::map;
  if (has_items) return &outer->item();
  if (const Description* field = find_option(outer->children, entry.key)) return field;
  // An expectation that lacks its `expect` is told where it belongs only if it has the right shape.
  const Description* expect = find_option(outer->children, "expect");
  return expect != nullptr ? find_option(expect->children, entry.key) : nullptr;
}

std::shared_ptr<const YamlNode> spelled(YamlNode node, const Description* description, Faults& faults) {
  const std::string name = description != nullptr ? description->name : "";
  const auto inside = [&node](Kind kind, std::string key) {
    return YamlNode{.kind = kind,
                    .position = node.position,
                    .entries = {{std::move(key), node.position, std::make_shared<YamlNode>(node)}}};
  };
  const bool is_single = node.kind == Kind::scalar || node.kind == Kind::mapping;
  if (description != nullptr && description->type == Option::Type::list && is_single) {
    node = inside(Kind::list, "");
  } else if (name == "turns" && node.kind == Kind::scalar && node.text == "restart") {
    node.text = "true";
    node = inside(Kind::mapping, "restart");
  } else if ((name == "arguments" || name == "result" || name == "metadata") &&
             (node.kind == Kind::mapping || node.kind == Kind::list)) {
    node = {.kind = Kind::scalar, .position = node.position, .text = dump_json(data_in(node, name, faults))};
  }
  boost::algorithm::replace_all(node.text, "${", "$${");
  for (YamlNode::Entry& entry : node.entries)
    entry.value = spelled(*entry.value, description_of(entry, description), faults);
  return std::make_shared<const YamlNode>(std::move(node));
}

}  // namespace

Option describe_cases() {
  const Option judge = Description::abridged("judge", "The model that answers `judge` questions.",
                                             {Option::text("model", "An entry under `models`."),
                                              Option::path("bot", "The file that has it, if not the bot's own.")});
  const Option one = Option::object("cases", "Each case under its name.", with_shared_keys({describe_turns()}));
  return Option::object("", "", with_shared_keys({Option::map_of(one).required(), judge}));
}

std::shared_ptr<const YamlNode> spell_out(const YamlNode& root, const Option& description, Faults& faults) {
  return spelled(root, &description.description(), faults);
}

}  // namespace confab::cases
