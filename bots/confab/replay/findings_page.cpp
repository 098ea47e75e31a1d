#include <fmt/format.h>

#include <span>

#include "history/wording.hpp"
#include "replay/charts.hpp"
#include "replay/findings.hpp"

namespace confab::cli {
namespace {

constexpr const char* replay_page_head = R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
:root { color-scheme: light dark; --text: #1c2026; --dim: #555d69; --page: #fff; --card: #f4f5f7; --line: #d3d7de;
  --before: #a8560a; --after: #1565c0; }
@media (prefers-color-scheme: dark) { :root { --text: #e6e8ec; --dim: #a6aeba; --page: #14171c; --card: #1f242c;
  --line: #39414d; --before: #e8a153; --after: #6fb1ff; } }
body { font: 16px/1.5 system-ui, sans-serif; color: var(--text); background: var(--page); max-width: 70rem;
  margin: auto; padding: 1rem 1.25rem 3rem; overflow-wrap: anywhere; }
h2 { margin-top: 2rem; } h3, h4 { font-size: 1rem; margin: 0; } h4 { margin-bottom: .4rem; }
.charts, .pair { display: grid; gap: 1rem; grid-template-columns: repeat(auto-fit, minmax(min(19rem, 100%), 1fr)); }
figure, .pair > div { background: var(--card); border-radius: .5rem; padding: .8rem 1rem; margin: 0; }
figcaption { font-weight: 600; } dl, dd { margin: 0; } dt { margin-top: .4rem; }
dd, .legend, .dim, summary { color: var(--dim); font-size: .875rem; } .legend, .dim { margin: .2rem 0; }
dd span, .legend span { display: inline-block; height: .75rem; min-width: 1px; margin-right: .4rem; }
.legend span { width: .75rem; } .legend .after { margin-left: .6rem; }
span.before { background: var(--before); } span.after { background: var(--after); } .neutral { background: var(--dim); }
svg { width: 100%; max-height: 16rem; } text { fill: var(--dim); font-size: 17px; } .axis { stroke: var(--line); }
polyline { fill: none; stroke-width: 3; } polyline.before { stroke: var(--before); stroke-dasharray: 8 4; }
polyline.after { stroke: var(--after); }
.table { overflow-x: auto; margin: 1rem 0; } table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25rem .8rem; border-bottom: 1px solid var(--line); text-align: right; white-space: pre; }
th:first-child { text-align: left; padding-left: 0; } tbody th { font-weight: normal; }
article { border-top: 1px solid var(--line); margin-top: 1.25rem; padding-top: 1rem; }
.said { white-space: pre-wrap; margin: .4rem 0; } .fault { font-style: italic; }
.pair .old { border-top: 3px solid var(--before); } .pair .new { border-top: 3px solid var(--after); }
</style>
)";

std::string said(std::string_view text) {
  constexpr std::size_t longest = 100'000;
  return text.empty() ? "" : fmt::format(R"(<p class="said" dir="auto">{}</p>)", as_html(excerpt(text, longest)));
}

std::string html_of(const ReplayTable& table) {
  std::string html = fmt::format(R"(<div class="table" tabindex="0" role="region" aria-label="{}"><table><thead><tr>)",
                                 as_html(table.front().front()));
  for (const std::string& title : table.front()) html += fmt::format(R"(<th scope="col">{}</th>)", as_html(title));
  html += "</tr></thead><tbody>";
  for (const auto& row : std::span(table).subspan(1)) {
    html += fmt::format(R"(<tr><th scope="row">{}</th>)", as_html(row.front()));
    for (const std::string& figure : std::span(row).subspan(1)) html += fmt::format("<td>{}</td>", as_html(figure));
    html += "</tr>";
  }
  return html + "</tbody></table></div>\n";
}

std::string html_of(const ToolCall& call, const ToolResult* result) {
  constexpr std::size_t longest = 2000;
  return fmt::format("<details><summary>Called {} {}</summary>{}</details>", as_html(call.name),
                     as_html(excerpt(call.arguments, longest)),
                     said(result != nullptr ? excerpt(result->text, longest) : "No result is on record."));
}

std::string html_of(const replay::Sample& sample, const replay::Answer& answer) {
  std::string html = fmt::format(R"(<article><h3>Turn {} of {}</h3><p class="dim">{}, {} UTC. {}{}</p>{})", sample.turn,
                                 as_html(sample.conversation.conversation), as_html(sample.conversation.owner),
                                 format_minute(sample.time),
                                 sample.is_changed ? "" : "Both files send the same request to the same model. ",
                                 sample.has_made_up_summary ? "Its request holds a stand-in for a summary." : "",
                                 said(sample.question.empty() ? "[A file, with no text.]" : sample.question));
  html += fmt::format(R"(<div class="pair"><div class="old"><h4>Old{}</h4>)",
                      sample.old_model.empty() ? "" : ": " + as_html(sample.old_model));
  for (const replay::RecordedTool& tool : sample.tools) html += html_of(tool.call, &tool.result);
  html += fmt::format(R"({}</div><div class="new"><h4>New: {}, by {}</h4>)", said(sample.old_reply),
                      as_html(sample.choice.model), as_html(sample.choice.why));
  for (const auto& [call, result] : answer.calls) html += html_of(call, result ? &*result : nullptr);
  html += said(answer.text);
  if (!answer.fault.empty()) html += fmt::format(R"(<p class="fault">{}</p>)", as_html(answer.fault));
  html += "</div></div>";
  if (answer.judgement) {
    html += fmt::format("<details><summary>Model-labelled: <b>{}</b></summary>{}</details>",
                        words_for(answer.judgement->verdict), said(answer.judgement->reason));
  }
  return html + "</article>\n";
}

}  // namespace

std::string replay_as_page(const ReplayFindings& findings) {
  std::string html =
      fmt::format("{0}<title>Replay with {1}</title></head><body><main><h1>Replay with {1}</h1><p>{2}</p>\n",
                  replay_page_head, as_html(findings.after), as_html(replay_headline(findings)));
  html += fmt::format(R"(<div class="charts">{}</div><h2>Figures</h2>)", replay_charts(findings));
  for (const ReplayTable& table : replay_tables(findings)) html += html_of(table);
  for (const std::string& remark : replay_remarks(findings)) html += fmt::format("<p>{}</p>\n", as_html(remark));
  html += "<h2>Assumed</h2><ul>";
  for (const std::string& sentence : findings.report.assumptions)
    html += fmt::format("<li>{}</li>\n", as_html(sentence));
  html += "</ul>";
  if (findings.live) {
    html += "<h2>Replies</h2><p>Each new reply follows the recorded conversation. No tool ran.</p>\n";
    for (std::size_t at = 0; at < findings.live->answers.size(); ++at)
      html += html_of(findings.report.samples[at], findings.live->answers[at]);
  }
  return html + "</main></body></html>\n";
}

}  // namespace confab::cli
