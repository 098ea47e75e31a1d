#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/time.hpp"
#include "console/printable.hpp"
#include "replay/findings.hpp"

namespace confab::cli {
namespace {

Json json_of(const Spending& spent) {
  return {{"calls", spent.calls},
          {"input_tokens", spent.usage.input_tokens},
          {"cached_input_tokens", spent.usage.cached_input_tokens},
          {"cache_write_tokens", spent.usage.cache_write_tokens},
          {"output_tokens", spent.usage.output_tokens},
          {"cost", spent.cost ? Json(*spent.cost) : Json()}};
}

Json json_of(const std::map<std::string, Spending>& sums) {
  Json json = Json::object();
  for (const auto& [name, spent] : sums) json[name] = json_of(spent);
  return json;
}

Json json_of(const replay::Trouble& trouble) {
  return {{"turns", trouble.turns}, {"first", trouble.turns > 0 ? Json(trouble.example) : Json()}};
}

Json json_of(const replay::Totals& totals) {
  Json json = json_of(totals.all);
  json["repeated_input_tokens"] = totals.repeated_tokens;
  json["models"] = json_of(totals.by_model);
  json["plugins"] = json_of(totals.by_plugin);
  json["days"] = json_of(totals.by_day);
  json["choices"] = Json::array();
  for (const auto& [choice, share] : totals.choices) {
    Json row{{"why", choice.why}, {"model", choice.model}, {"turns", share.turns}};
    row.update(json_of(share.spent));
    json["choices"].push_back(std::move(row));
  }
  json["cuts"] = totals.cuts;
  json["summaries"] = totals.summaries;
  json["refused"] = json_of(totals.over_budget);
  json["refused"]["users"] = totals.over_budget_by_user;
  json["failed"] = json_of(totals.broken);
  return json;
}

std::string name_of(replay::Verdict verdict) {
  std::string name = words_for(verdict);
  std::ranges::replace(name, ' ', '_');
  return name;
}

Json json_of(const ReplayFindings& findings, const replay::LiveResult& live) {
  Json json = json_of(live.spent);
  json["met_cap"] = live.met_cap;
  if (!findings.judge.empty()) {
    json["judge"] = findings.judge;
    for (const replay::Verdict verdict : all_verdicts)
      json["model_labelled"][name_of(verdict)] = count_verdicts(live, verdict);
  }
  json["samples"] = Json::array();
  for (std::size_t at = 0; at < live.answers.size(); ++at) {
    const replay::Sample& sample = findings.report.samples[at];
    const replay::Answer& answer = live.answers[at];
    Json row{{"user", sample.conversation.owner},
             {"conversation", sample.conversation.conversation},
             {"turn", sample.turn},
             {"model", sample.choice.model},
             {"message", sample.question},
             {"old", sample.old_reply},
             {"new", answer.text}};
    if (!answer.fault.empty()) row["fault"] = answer.fault;
    if (answer.judgement) row["model_labelled"] = name_of(answer.judgement->verdict);
    json["samples"].push_back(std::move(row));
  }
  return json;
}

}  // namespace

std::string replay_as_json(const ReplayFindings& findings) {
  const replay::Report& report = findings.report;
  Json json{{"before", json_of(report.before)},
            {"after", json_of(report.after)},
            {"recorded", json_of(report.recorded)},
            {"turns", report.turns},
            {"conversations", report.conversations},
            {"from", report.turns > 0 ? Json(format_time(report.from)) : Json()},
            {"to", report.turns > 0 ? Json(format_time(report.to)) : Json()},
            {"assumptions", report.assumptions}};
  if (findings.live) json["live"] = json_of(findings, *findings.live);
  if (!findings.page.empty()) json["page"] = findings.page;
  return printable_json(dump_json(json)) + '\n';
}

}  // namespace confab::cli
