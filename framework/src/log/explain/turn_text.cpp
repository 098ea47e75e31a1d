#include <fmt/format.h>

#include <algorithm>

#include "base/strings.hpp"
#include "base/time.hpp"
#include "log/explain/spending.hpp"
#include "log/explain/turn_report.hpp"

namespace confab {
namespace {

using Lines = std::vector<std::string>;

/// `lines` under one label.
void add(Lines& text, std::string_view label, const Lines& lines) {
  for (const std::string& line : lines) text.push_back(fmt::format("{:9}{}", std::exchange(label, ""), line));
}

std::string first_words(const std::string& text) {
  return fmt::format("\"{}\"", abbreviated(text, std::min<std::size_t>(text.find('\n'), 70)));
}

Lines describe_recalled(const std::vector<Recalled>& all) {
  Lines lines;
  for (const auto& [source, text, is_of_file, file, place] : all) {
    const std::string where =
        is_of_file ? fmt::format("{}, {}", file.empty() ? "a file" : first_words(file),
                                 place.empty() ? fmt::format("passage {}", source.number) : abbreviated(place, 70))
                   : fmt::format("{}, {}, message {}", format_time(source.time).substr(0, 10),
                                 first_words(source.conversation), source.number);
    lines.push_back(
        fmt::format("{}: {}", where, text ? first_words(std::string(trimmed(*text))) : "forgotten or erased since"));
  }
  return lines;
}

Lines describe_files(const std::vector<ReportedFile>& files) {
  Lines lines;
  for (const ReportedFile& file : files) {
    std::string_view form = file.form == "image" ? "an image" : "the file itself";
    if (file.form == "text") form = "its text";
    if (file.form == "name") form = "only its name";
    lines.push_back(fmt::format("{} in message {}: {}, about {} tokens",
                                file.name.empty() ? file.id : first_words(file.name), file.seq, form, file.tokens));
  }
  return lines;
}

std::string describe_history(const TurnReport& report) {
  const std::uint64_t oldest = report.oldest_turn_sent;
  if (oldest == 0) return "";
  const bool has_summary = report.end->fill->summary > 0;
  const std::string sent = oldest < report.turn ? fmt::format("from turn {}", oldest) : "none";
  return oldest == 1
             ? sent
             : fmt::format("{}; what came before {}", sent, has_summary ? "is summarized or dropped" : "was not sent");
}

Lines describe_window(const TurnReport& report) {
  const Fill& fill = *report.end->fill;
  const std::int64_t total = fill.system + fill.tools + fill.summary + fill.history + fill.current;
  Lines lines{fmt::format("about {} of {} tokens, in {} message{}", total, fill.window, fill.fingerprint.count,
                          fill.fingerprint.count == 1 ? "" : "s")};
  const auto add_share = [&](std::string_view name, std::int64_t tokens, const std::string& remark) {
    constexpr std::int64_t width = 20;
    if (tokens == 0 && remark.empty()) return;
    const auto filled = static_cast<std::size_t>(std::clamp<std::int64_t>(
        (tokens * width + fill.window - 1) / std::max<std::int64_t>(fill.window, 1), 0, width));
    lines.push_back(fmt::format("{:10}{:>7}  {}{}{}{}", name, tokens, std::string(filled, '#'),
                                std::string(width - filled, '.'), remark.empty() ? "" : "  ", remark));
  };
  add_share("system", fill.system, "");
  add_share("tools", fill.tools, "");
  add_share("summary", fill.summary, "");
  add_share("history", fill.history, describe_history(report));
  add_share("this turn", fill.current, "");
  return lines;
}

std::string describe_prefix(const std::string& cause) {
  if (cause.empty()) return "whole: each request began with the one before it";
  if (cause == "first") return "none yet: this was the first request";
  if (cause == "model") return "broke at the start: the request before went to another model";
  if (cause == "tools") return "broke at the tools, which changed";
  if (cause == "system") return "broke at the system prompt, which changed";
  if (cause == "summary") return "broke after the system prompt: the summary changed";
  if (cause == "cut") return "broke where the history was cut, or old images or files left it";
  return "broke within the history: an earlier message was taken back, shortened or edited";
}

Lines describe_calls(const std::vector<Call>& calls) {
  Lines lines;
  Spending total;
  for (const Call& call : calls) {
    lines.push_back(fmt::format("{}{}: {}{}", call.model, call.by.empty() ? "" : " for " + call.by,
                                call.failed ? "gave no reply, but may be billed" : describe(Spending().add(call)),
                                call.estimate ? "; " + describe(*call.estimate) : ""));
    total.add(call);
  }
  if (calls.size() > 1) lines.push_back("in all: " + describe(total));
  return lines;
}

}  // namespace

std::string window_as_text(const TurnReport& report) {
  if (!report.end || !report.end->fill) return fmt::format("Turn {} has no record of a request.", report.turn);
  return fmt::format("The last request took {}", fmt::join(describe_window(report), "\n  "));
}

std::string as_text(const TurnReport& report) {
  Lines text{
      fmt::format("Turn {}, {}: {}{}", report.turn, format_time(report.time).substr(0, 19) + 'Z',
                  report.end ? to_string(report.end->status) : (report.is_parked ? "awaiting approval" : "still open"),
                  report.rolled_back ? ", and rolled back" : "")};
  add(text, "message", {first_words(report.messages.empty() ? "" : report.messages.front())});
  std::vector<std::string> joined;
  for (std::size_t at = 1; at < report.messages.size(); ++at) joined.push_back(first_words(report.messages[at]));
  add(text, "joined", joined);
  if (report.recoveries > 0) add(text, "crashes", {fmt::format("{}, each followed by a recovery", report.recoveries)});
  add(text, "files", describe_files(report.files));
  add(text, "recalled", describe_recalled(report.recalled));
  if (!report.tools.empty()) add(text, "tools", {fmt::to_string(fmt::join(report.tools, ", "))});
  if (const std::optional<TurnEnd>& end = report.end) {
    add(text, "model", {fmt::format("{} ({})", end->model.empty() ? "none" : end->model, end->why)});
    if (end->error) add(text, "error", {fmt::format("{}: {}", to_string(end->error->code()), end->error->what())});
    if (end->stop != Stop::end) add(text, "stop", {std::string(to_string(end->stop))});
    if (end->first_word) add(text, "wait", {fmt::format("{} ms to the first word", end->first_word->count())});
    Lines changes;
    for (const Change& change : end->changes) changes.push_back(fmt::format("{}: {}", change.by, change.what));
    add(text, "changes", changes.empty() ? Lines{"none"} : changes);
    if (end->fill) {
      add(text, "window", describe_window(report));
      add(text, "prefix", {describe_prefix(end->fill->prefix_break)});
    }
    add(text, "calls", describe_calls(end->calls));
  }
  return fmt::to_string(fmt::join(text, "\n"));
}

}  // namespace confab
