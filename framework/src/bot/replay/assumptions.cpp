#include "bot/replay/assumptions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace confab::replay {
namespace {

using Sentences = std::vector<std::string>;

std::string times(std::int64_t count, const char* one, const char* many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

void on_counts(const Evidence::Doubts& doubts, Sentences& said) {
  if (doubts.drifted_calls > 0) {
    said.push_back(fmt::format(
        "The first file does not repeat {} of the {} recorded requests, as happens after an edit, an outage or an "
        "erasure. Their usage is scaled to what it sends now.",
        doubts.drifted_calls, doubts.reported_calls));
  }
  if (doubts.unseen_tool_tokens > 0) {
    said.push_back(fmt::format(
        "No recorded request had tools, so their definitions count as JSON text: {:.0f} of the input tokens. A service "
        "may add a few hundred to each request, or count none if the model's chat template has no place for tools.",
        doubts.unseen_tool_tokens));
  }
  if (!doubts.dropping_tools.empty()) {
    said.push_back(fmt::format(
        "For {}, the recorded counts have no room for the tools' definitions, so none are counted. The model probably "
        "never sees them; check its chat template.",
        fmt::join(doubts.dropping_tools, ", ")));
  }
  for (const auto& [model, other] : doubts.borrowed_counts) {
    said.push_back(other.empty() ? fmt::format("No usage is on record for {}, so its tokens are estimated as for "
                                               "English. Give it a `tokenizer` for a closer count.",
                                               model)
                                 : fmt::format("No usage is on record for {}, so it counts tokens as {} did. Another "
                                               "tokenizer may differ by a tenth or more.",
                                               model, other));
  }
}

void on_caches(const Evidence::Doubts& doubts, Sentences& said) {
  // The first calls were counted before their service had shown its habits.
  std::set<std::string> absent = doubts.caches_absent;
  std::set<std::string> assumed = doubts.caches_assumed;
  std::erase_if(absent, [&](const std::string& name) { return doubts.caches_seen.contains(name); });
  std::erase_if(assumed,
                [&](const std::string& name) { return doubts.caches_seen.contains(name) || absent.contains(name); });
  if (!doubts.caches_seen.empty()) {
    said.push_back(
        fmt::format("For {}, the prompt cache serves a repeated prefix as often as the record shows for its "
                    "size and age.{}",
                    fmt::join(doubts.caches_seen, ", "),
                    doubts.caches_seen.size() > 1 ? " Different models share no cache, even on one server." : ""));
  }
  if (!absent.empty()) {
    said.push_back(fmt::format("For {}, nothing counts as cached: the service reported no hit where it could have.",
                               fmt::join(absent, ", ")));
  }
  if (!assumed.empty()) {
    said.push_back(
        fmt::format("For {}, the record shows no prompt cache. One is assumed that keeps a prefix of 1,024 "
                    "tokens or more for five minutes, or as the model's `cache` says.",
                    fmt::join(assumed, ", ")));
  }
}

void on_made_up_text(const Plan& plan, const Evidence& evidence, Sentences& said) {
  const Evidence::Doubts& doubts = evidence.doubts;
  if (doubts.made_up_summaries > 0) {
    const char* basis = evidence.summaries > 0 ? "the mean of the recorded ones; --summary-tokens sets another"
                                               : "half of what is asked for; --summary-tokens sets another";
    said.push_back(fmt::format(
        "A new summary has about {} tokens ({}), never fails, and is there by the next turn. That is assumed for {}.",
        doubts.made_up_summary_tokens / doubts.made_up_summaries, plan.summary_tokens ? "as you said" : basis,
        times(doubts.made_up_summaries, "summary", "summaries")));
  }
  if (doubts.made_up_replies > 0) {
    said.push_back(fmt::format("A turn that was refused then, and is not now, gets a reply of the mean size ({}).",
                               times(doubts.made_up_replies, "reply", "replies")));
  }
  if (doubts.missing_verdicts > 0) {
    said.push_back(
        fmt::format("The classifier's {} paid for, but no verdict is on record, so no rule with a `verdict` "
                    "matches there. The share of such rules is unknown.",
                    times(doubts.missing_verdicts, "call is", "calls are")));
  }
  if (doubts.other_side_calls > 0) {
    said.push_back(
        fmt::format("Plugins get an empty or made-up answer to their own questions to a model ({}). Facts "
                    "are those that were really kept.",
                    times(doubts.other_side_calls, "call", "calls")));
  }
  if (!doubts.unknown_tools.empty()) {
    said.push_back(fmt::format("The recorded calls to {} stay as they were, though a file has no such tool.",
                               fmt::join(doubts.unknown_tools, ", ")));
  }
}

void on_models(const Config& config, const Totals& totals, const Evidence& evidence, Sentences& said) {
  for (const ModelConfig& entry : config.models) {
    const Model& model = entry.model;
    if (!totals.by_model.contains(model.name)) continue;
    if (!model.price) said.push_back(fmt::format("{} has no `price`, so its calls add no cost.", model.name));
    if (entry.context_is_guessed && !evidence.windows.contains(model.id)) {
      said.push_back(fmt::format("The window of {} is taken to be {} tokens; set its `max_context`.", model.name,
                                 model.max_context));
    }
  }
}

void on_services(const Config& config, const Stage& stage, const Evidence& evidence, Sentences& said) {
  if (stage.has_unlisted_tools()) {
    said.push_back(
        fmt::format("No MCP server or other source is asked for its tools. Their definitions are taken to "
                    "have about {} tokens, by the record, in each file that has one.",
                    evidence.unlisted_tool_tokens * 3 / 4));
  }
  if (config.embeddings) said.emplace_back("Recall goes by words alone, and embeddings are not counted.");
  if (config.transcription) said.emplace_back("Recordings keep their stored transcripts, which are not counted.");
  if (stage.environment().has_refused())
    said.emplace_back("A plugin asked for the network or a program, and was refused.");
  for (const std::string& warning : stage.environment().warnings()) said.push_back("It was logged that " + warning);
}

}  // namespace

std::vector<std::string> assumptions_of(const Plan& plan, const Evidence& evidence, const Stage& before,
                                        const Stage& after) {
  Sentences said{"Each model gives the recorded replies, at their recorded length, with no outage or retry."};
  on_counts(evidence.doubts, said);
  on_caches(evidence.doubts, said);
  on_made_up_text(plan, evidence, said);
  for (const auto& [config, stage] : {std::pair(&plan.before, &before), std::pair(&plan.after, &after)}) {
    on_models(*config, stage->totals(), evidence, said);
    on_services(*config, *stage, evidence, said);
  }
  if (plan.after.retention && plan.after.retention != plan.before.retention)
    said.emplace_back("The new `retention` erases nothing.");
  const Selection& selection = plan.selection;
  if ((before.has_guards() || after.has_guards()) &&
      (selection.user || selection.conversation || selection.since != Time::min()))
    said.emplace_back("Budgets count only the selected turns.");

  std::set<std::string> seen;
  std::erase_if(said, [&seen](const std::string& sentence) { return !seen.insert(sentence).second; });
  return said;
}

}  // namespace confab::replay
