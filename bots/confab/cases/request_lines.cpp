#include "cases/request_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <set>

#include "base/strings.hpp"
#include "config/value.hpp"

namespace confab::cases {
namespace {

class LineWriter {
 public:
  explicit LineWriter(const Environment& environment) : environment_(environment) {}

  /// The first line follows `label:`, and each further one `label|`.
  void add(std::string_view label, std::string_view text) {
    std::vector<std::string> pieces;
    const std::string safe = environment_.redact_content(std::string(text));
    boost::algorithm::split(pieces, safe, [](char byte) { return byte == '\n'; });
    for (const std::string& piece : pieces)
      lines.push_back(fmt::format("{}{} {}", label, &piece == pieces.data() ? ':' : '|', piece));
  }

  template <class T>
  void add_setting(std::string_view name, const std::optional<T>& value) {
    if (value) add(fmt::format("setting {}", name), fmt::to_string(*value));
  }

  /// Those that say how to reach the model, or what to do around a call, change no reply.
  void add_options(const Value& options) {
    using Type = Option::Type;
    constexpr std::array kinds{Type::text, Type::choice, Type::integer, Type::number, Type::boolean, Type::json};
    constexpr std::array others{"model", "retries", "max_context", "max_output", "vision", "pdf", "tools"};
    for (const auto& [name, value] : options.children) {
      if (value->origin == Value::Origin::written && std::ranges::count(kinds, value->type) > 0 &&
          std::ranges::count(others, name) == 0)
        add("setting " + name, value->identity);
    }
  }

  void add_sampling(const Sampling& sampling) {
    add_setting("temperature", sampling.temperature);
    add_setting("top_p", sampling.top_p);
    add_setting("frequency_penalty", sampling.frequency_penalty);
    add_setting("presence_penalty", sampling.presence_penalty);
    add_setting("seed", sampling.seed);
    add_setting("reasoning_effort", sampling.reasoning_effort);
    add_setting("parallel_tool_calls", sampling.parallel_tool_calls);
    for (const std::string& stop : sampling.stop) add("setting stop", stop);
  }

  void add_part(std::string_view role, const Part& part) {
    constexpr std::size_t digits = 16;
    if (const auto* text = part.as<Text>()) add(role, text->text);
    if (const auto* note = part.as<Note>()) add("note from " + note->from, note->text);
    if (const auto* call = part.as<ToolCall>()) add("call of " + call->name, call->arguments);
    if (const auto* result = part.as<ToolResult>()) add(result->is_error ? "result (error)" : "result", result->text);
    if (const auto* image = part.as<Image>()) add("image", digest(image->data + image->url, digits));
    if (const auto* file = part.as<Attachment>())
      add("file", fmt::format("{} {}", file->name, shorten(file->digest, digits)));
  }

  RequestLines lines;

 private:
  const Environment& environment_;
};

RequestLines only_in(const RequestLines& these, const RequestLines& others) {
  std::multiset<std::string_view> unmatched(others.begin(), others.end());
  RequestLines only;
  for (const std::string& line : these) {
    if (unmatched.extract(line).empty()) only.push_back(line);
  }
  return only;
}

std::string subject_of(std::string_view line) {
  const std::string_view label = line.substr(0, line.find_first_of(":|"));
  if (label == "model") return "the model";
  if (label == "system") return "the system prompt";
  if (label.starts_with("setting ")) return "the model's settings";
  if (label.starts_with("tool ")) return "the tools";
  if (label.starts_with("note from ")) return fmt::format("the {}", label);
  if (label.starts_with("result")) return "a tool's result";
  return label.starts_with("output") ? "the reply's schema" : "the messages";
}

/// `line`, from a little before where it parts from `other`.
std::string around_difference(const std::string& line, std::string_view other) {
  constexpr std::size_t lead = 50;
  constexpr std::size_t width = 160;
  const auto shared = static_cast<std::size_t>(std::ranges::mismatch(line, other).in1 - line.begin());
  const std::size_t label = line.find_first_of(":|") + 2;
  if (line.size() <= width || shared <= label + lead) return abbreviated(line, width);
  const std::size_t from = shorten(line, shared - lead).size();
  return fmt::format("{}…{}", line.substr(0, label), abbreviated(line.substr(from), width));
}

std::string excerpt_of(const RequestLines& lines, const RequestLines& others) {
  constexpr std::size_t most_lines = 6;
  std::vector<std::string> listed;
  listed.reserve(most_lines + 1);
  for (std::size_t at = 0; at < std::min(lines.size(), most_lines); ++at)
    listed.push_back(around_difference(lines[at], at < others.size() ? std::string_view(others[at]) : ""));
  if (lines.size() > most_lines) listed.push_back(fmt::format("and {} more", lines.size() - most_lines));
  std::string text = fmt::to_string(fmt::join(listed, "\n"));
  // The two sides would look the same.
  boost::algorithm::replace_all(text, "\u00A0", "<U+00A0>");
  boost::algorithm::replace_all(text, "\r", "<U+000D>");
  return text;
}

}  // namespace

RequestLines lines_of(const ModelConfig& entry, const Model& model, const Request& request,
                      const Environment& environment) {
  LineWriter out(environment);
  out.add("model", fmt::format("{} ({})", model.name, model.id));
  out.add_options(Value::of(entry.options));
  out.add_setting("max_output",
                  std::optional(std::min(model.max_output, request.sampling.max_output.value_or(model.max_output))));
  out.add_sampling(request.sampling);
  if (request.required_call) out.add("setting required_call", request.required_call->tool);
  if (request.output) out.add("output", request.output->schema);
  if (request.output && !request.output->description.empty()) out.add("output", request.output->description);
  if (!request.system.empty()) out.add("system", request.system);
  for (const auto& tool : request.tools) {
    out.add("tool " + tool->name, tool->description);
    out.add(fmt::format("tool {} takes", tool->name), tool->parameters);
  }
  for (const Message& message : request.messages) {
    for (const Part& part : message.parts()) out.add_part(to_string(message.role()), part);
  }
  return std::move(out.lines);
}

Difference::Difference(const RequestLines& recorded, const RequestLines& now)
    : gone(only_in(recorded, now)), added(only_in(now, recorded)) {
  if (size() > 0) return;
  // They have the same lines in another order.
  const auto [was, is] = std::ranges::mismatch(recorded, now);
  if (was == recorded.end()) return;
  gone = {*was};
  added = {*is};
}

std::string Difference::subjects() const {
  std::vector<std::string> found;
  for (const RequestLines* side : {&gone, &added}) {
    for (const std::string& line : *side) {
      if (std::string subject = subject_of(line); std::ranges::count(found, subject) == 0)
        found.push_back(std::move(subject));
    }
  }
  if (found.size() < 2) return found.empty() ? "nothing" : found.front();
  return fmt::format("{} and {}", fmt::join(found.begin(), found.end() - 1, ", "), found.back());
}

std::vector<std::pair<std::string, std::string>> Difference::details() const {
  std::vector<std::pair<std::string, std::string>> sides;
  if (!gone.empty()) sides.emplace_back(added.empty() ? "gone" : "was", excerpt_of(gone, added));
  if (!added.empty()) sides.emplace_back(gone.empty() ? "new" : "now", excerpt_of(added, gone));
  return sides;
}

}  // namespace confab::cases
