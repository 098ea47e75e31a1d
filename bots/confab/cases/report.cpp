#include "cases/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <confab/text.hpp>

#include "base/strings.hpp"
#include "console/printable.hpp"

namespace confab::cases {
namespace {

constexpr std::size_t longest_detail = 2000;

/// XML 1.0 has no way to write most control characters, nor U+FFFE and U+FFFF.
std::string xml_text(std::string_view raw, bool is_attribute) {
  const std::string text = printable(raw);
  std::string escaped;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view from = rest;
    const char32_t character = take_character(rest);
    if (character == 0xFFFE || character == 0xFFFF) {
      escaped += "\uFFFD";
    } else if (character == '&' || character == '<' || character == '>' ||
               (is_attribute && (character == '"' || character < ' '))) {
      escaped += fmt::format("&#{};", static_cast<unsigned>(character));
    } else {
      escaped += from.substr(0, from.size() - rest.size());
    }
  }
  return escaped;
}

double seconds_in(Duration duration) { return std::chrono::duration<double>(duration).count(); }

std::string xml_case(const std::filesystem::path& file, const CaseResult& result) {
  std::string xml = fmt::format(R"(    <testcase classname="{}" name="{}" file="{}" line="{}" time="{:.3f}">)"
                                "\n",
                                xml_text(file.stem().string(), true), xml_text(result.name, true),
                                xml_text(file.string(), true), result.position.line, seconds_in(result.took));
  if (!result.failures.empty()) {
    std::string all;
    for (const Failure& failure : result.failures) all += describe_failure(file, failure);
    const Failure& chief = result.broke_off ? result.failures.back() : result.failures.front();
    xml += fmt::format("      <{0} message=\"{1}\">{2}</{0}>\n", result.broke_off ? "error" : "failure",
                       xml_text(headline(file, chief), true), xml_text(all, false));
  }
  return xml + fmt::format("      <system-out>{}</system-out>\n    </testcase>\n", xml_text(result.transcript, false));
}

}  // namespace

std::string headline(const std::filesystem::path& file, const Failure& failure) {
  const std::string turn = failure.turn > 0 ? fmt::format("turn {}: ", failure.turn) : "";
  return printable_line(located(file, failure.position, turn + failure.what), longest_detail);
}

std::string describe_failure(const std::filesystem::path& file, const Failure& failure) {
  std::string text = headline(file, failure) + '\n';
  for (const auto& [label, detail] : failure.details) {
    std::string lines = is_blank(detail) ? "(nothing)" : printable(excerpt(detail, longest_detail));
    boost::algorithm::replace_all(lines, "\n", "\n              ");
    text += fmt::format("    {:10}{}\n", label, lines);
  }
  return text;
}

std::string describe_result(const std::filesystem::path& file, const CaseResult& result, const Style& style) {
  const bool has_passed = result.failures.empty();
  std::string remarks = result.source;
  if (result.verdicts > 0)
    remarks += fmt::format("; {} model-labelled verdict{}", result.verdicts, result.verdicts == 1 ? "" : "s");
  std::string text =
      fmt::format("{}  {}  {}\n", has_passed ? style.paint(Tone::accent, "ok  ") : style.paint(Tone::error, "FAIL"),
                  style.paint(has_passed ? Tone::plain : Tone::strong, printable_line(result.name, 200)),
                  style.paint(Tone::dim, '(' + remarks + ')'));
  for (const Failure& failure : result.failures) text += '\n' + describe_failure(file, failure);
  return has_passed ? text : text + '\n';
}

std::string junit_xml(const std::filesystem::path& file, const std::vector<CaseResult>& results) {
  int errors = 0;
  int failures = 0;
  Duration took{};
  std::string cases;
  for (const CaseResult& result : results) {
    if (!result.failures.empty()) ++(result.broke_off ? errors : failures);
    took += result.took;
    cases += xml_case(file, result);
  }
  const std::string counts = fmt::format(R"(tests="{}" failures="{}" errors="{}" time="{:.3f}")", results.size(),
                                         failures, errors, seconds_in(took));
  return fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<testsuites {0}>
  <testsuite name="{1}" {0} skipped="0">
{2}  </testsuite>
</testsuites>
)",
                     counts, xml_text(file.string(), true), cases);
}

}  // namespace confab::cases
