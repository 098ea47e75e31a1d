#include "cases/case_file.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <confab/error.hpp>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/error_codes.hpp"
#include "base/strings.hpp"
#include "base/time.hpp"
#include "cases/case_description.hpp"
#include "config/output.hpp"
#include "config/validator.hpp"

namespace confab::cases {
namespace {

/// A Monday morning. It never changes, since recordings hold it.
constexpr std::string_view usual_time = "2026-01-05T09:00:00Z";

/// An object may have more keys than are wanted, at any depth.
bool includes(const Json& given, const Json& wanted) {
  if (wanted.is_array() && given.is_array()) return std::ranges::equal(given, wanted, includes);
  if (!wanted.is_object() || !given.is_object()) return given == wanted;
  for (const auto& [key, value] : wanted.items()) {
    if (!given.contains(key) || !includes(given[key], value)) return false;
  }
  return true;
}

std::string text_or(const Options& options, std::string_view key, std::string_view otherwise = {}) {
  return options.has(key) ? options.text(key) : std::string(otherwise);
}

/// A key that has lost its value would pass without checking anything.
void refuse_empty_expectations(const YamlNode& node, Faults& faults) {
  const YamlNode::Entry* expect = node.find("expect");
  if (expect == nullptr || (node.find("say") == nullptr && node.find("files") == nullptr)) {
    for (const YamlNode::Entry& entry : node.entries) refuse_empty_expectations(*entry.value, faults);
    return;
  }
  const auto refuse_if_empty = [&faults](const YamlNode::Entry& entry) {
    if (entry.value->kind != YamlNode::Kind::null) return;
    faults.add(entry.position,
               fmt::format("{} is empty, so it checks nothing; fill it in, or remove it", shown(entry.key)));
  };
  refuse_if_empty(*expect);
  if (expect->value->kind == YamlNode::Kind::mapping) std::ranges::for_each(expect->value->entries, refuse_if_empty);
}

/// Checks what no single key's description can. It is given only a file that fits its description.
class CaseReader {
 public:
  CaseReader(const Options& top, const std::vector<std::string>& models, Faults& faults)
      : top_(top), models_(models), faults_(faults) {}

  Case read(const std::string& name, const Options& options) {
    Case one{.name = name,
             .position = position_of(options),
             .user = text_or(options, "user", text_or(top_, "user", "local")),
             .time = parse_time(trimmed(text_or(options, "time", text_or(top_, "time", usual_time)))).value_or(Time()),
             .own_results = results_in(options),
             .shared_results = results_in(top_)};
    if (is_blank(name)) faults_.add(one.position, "a case's name cannot be empty; choose one");
    for (const Options* place : {&options, &top_}) {
      for (const Options& tool : place->list("run_tools")) one.run_tools.push_back({tool.text(), position_of(tool)});
    }
    for (const Options& turn : options.list("turns")) {
      one.steps.push_back(read_step(turn));
      one.steps.back().number = static_cast<int>(one.steps.size());
    }
    return one;
  }

  void check_model(const Options& options) {
    if (!options.has("model") || std::ranges::count(models_, options.text("model")) > 0) return;
    faults_.add(position_of(options, "model"), fmt::format("the bot has no model {}; {}", shown(options.text("model")),
                                                           suggestion(options.text("model"), models_)));
  }

 private:
  std::vector<CannedResult> results_in(const Options& options) {
    std::vector<CannedResult> results;
    for (const Options& entry : options.list("tools")) {
      const bool is_error = entry.has("error");
      if (is_error == entry.has("result"))
        faults_.add(position_of(entry), "an entry of `tools` needs either `result` or `error`; give one of them");
      results.push_back({call_pattern_in(entry), text_or(entry, is_error ? "error" : "result"), is_error});
    }
    return results;
  }

  Step read_step(const Options& turn) {
    Step step{.position = position_of(turn),
              .restarts = turn.has("restart") && turn.boolean("restart"),
              .text = text_or(turn, "say"),
              .metadata = text_or(turn, "metadata"),
              .user = text_or(turn, "user"),
              .author = text_or(turn, "author"),
              .conversation = text_or(turn, "conversation"),
              .after = turn.duration("after"),
              .results = results_in(turn),
              .expect = turn.object("expect")};
    if (step.after > std::chrono::years(100))
      faults_.add(position_of(turn, "after"), "`after` is over 100 years; give a shorter time");
    for (const Options& file : turn.list("files")) {
      step.files.push_back(file.path());
      if (std::error_code unreadable; !is_regular_file(file.path(), unreadable))
        faults_.add(position_of(file), fmt::format("there is no file {}; mend the path", file.path().string()));
    }
    if (is_blank(step.text) && step.files.empty() && (!step.restarts || turn.has("expect")))
      faults_.add(step.position, "this turn says nothing; give it `say: TEXT`, or make it a bare `- restart`");
    if (step.is_command() && !step.files.empty())
      faults_.add(position_of(turn, "files"), "a command takes no files; to start a message with a slash, double it");
    step.schema = read_output(Value::of(step.expect), faults_);
    check_model(step.expect);
    check_error(step.expect);
    return step;
  }

  void check_error(const Options& expect) {
    if (!expect.has("error")) return;
    const std::string code = expect.text("error");
    if (to_string(errc_from_string(code)) != code) {
      faults_.add(
          position_of(expect, "error"),
          fmt::format("no error has the code {}; write one such as `refused` or `invalid_output`, and check its "
                      "words with `contains`",
                      shown(code)));
    }
    if (text_or(expect, "status", "failed") != "failed")
      faults_.add(position_of(expect, "status"), "a turn with an `error` has failed; remove `status`");
  }

  const Options& top_;
  const std::vector<std::string>& models_;
  Faults& faults_;
};

}  // namespace

bool CallPattern::matches(const ToolCall& call) const {
  if (call.name != tool.name) return false;
  try {
    return arguments.empty() || includes(parse_json(call.arguments), parse_json(arguments));
  } catch (const Error&) {
    return false;
  }
}

Position position_of(const Options& options, std::string_view key) {
  const std::shared_ptr<const Value> child = key.empty() ? nullptr : Value::of(options).child(key);
  return child ? child->position : Value::of(options).position;
}

CallPattern call_pattern_in(const Options& entry) {
  return {{entry.text("name"), position_of(entry, "name")}, text_or(entry, "arguments")};
}

bool has_content(std::string_view yaml) {
  static const RE2 line(R"((?m)^[ \t]*[^#\s])", RE2::Latin1);
  return RE2::PartialMatch(re2::StringPiece(yaml.data(), yaml.size()), line);
}

std::shared_ptr<const YamlNode> parse_case_tree(std::string_view yaml, const std::filesystem::path& file) {
  Faults faults;
  const std::optional<SourceText> source = SourceText::clean(yaml, 2, faults);
  if (!has_content(yaml)) faults.add({}, "the file has no cases; `confab test --help` shows one");
  std::shared_ptr<const YamlNode> root = source && has_content(yaml) ? parse_yaml(*source, faults) : nullptr;
  if (root && (root->kind != YamlNode::Kind::mapping || root->find("models") != nullptr)) {
    faults.add(root->position, root->kind == YamlNode::Kind::mapping
                                   ? "this is a bot's file; name the bot first, and then the file with its cases"
                                   : "a file of cases starts with `cases:`, and has each case under its name; "
                                     "`confab test --help` shows one");
  }
  faults.throw_if_any(file);
  return root;
}

CaseFile parse_cases(std::string_view yaml, const std::filesystem::path& file, const std::vector<std::string>& models,
                     Environment& environment) {
  Faults faults;
  const Option description = describe_cases();
  const auto root = spell_out(*parse_case_tree(yaml, file), description, faults);
  refuse_empty_expectations(*root, faults);
  const Options top(validate(
      *root, description.description(), {file, std::filesystem::absolute(file).parent_path()},
      [](std::string_view) { return true; }, environment, faults));
  faults.throw_if_any(file);

  CaseFile read{.path = file};
  CaseReader reader(top, models, faults);
  const Options judge = top.object("judge");
  if (judge.has("model")) read.judge_model = {judge.text("model"), position_of(judge, "model")};
  if (judge.has("bot")) {
    read.judge_file = judge.path("bot");
  } else {
    reader.check_model(judge);
  }
  for (const auto& [name, options] : top.map("cases")) read.cases.push_back(reader.read(name, options));
  faults.throw_if_any(file);
  read.notices = faults.notices(file);
  return read;
}

}  // namespace confab::cases
