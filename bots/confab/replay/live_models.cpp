#include "replay/live_models.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/predicate.hpp>
#include <limits>

#include "base/strings.hpp"
#include "console/line_reader.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "history/progress_line.hpp"
#include "history/wording.hpp"
#include "program/signals.hpp"
#include "replay/findings.hpp"

namespace confab::cli {
namespace {

constexpr replay::Amount no_cap{std::numeric_limits<double>::infinity(), std::numeric_limits<std::int64_t>::max()};

std::string quotation_in_words(std::size_t turns, const replay::Quotation& quotation, const replay::Amount& cap) {
  std::string text = fmt::format("Asking live about {} takes about {} and {}", counted(turns, "turn"),
                                 counted(quotation.calls, "call"), counted(quotation.expected.tokens, "token"));
  if (quotation.most.cost > 0) text += ", and will cost about " + format_cost(quotation.expected.cost);
  text += '.';
  if (!quotation.unpriced.empty())
    text += fmt::format(" The cost of {} is unknown, for lack of a `price`.", fmt::join(quotation.unpriced, " and "));
  std::vector<std::string> caps;
  if (cap.cost < no_cap.cost) caps.push_back("a cost of " + format_cost(cap.cost));
  if (cap.tokens < no_cap.tokens) caps.push_back(counted(cap.tokens, "token"));
  return text + fmt::format("\nThe cap is {}. Those turns and their history are sent to the models' services.\n",
                            fmt::join(caps, " or "));
}

}  // namespace

LiveModels::LiveModels(Program& program, const ReplayArguments& arguments) : program_(program), arguments_(arguments) {
  const Roster& models = connect(arguments.other_file);
  if (!arguments.judge) return;
  judge_ = models.find(*arguments.judge);
  if (judge_ == nullptr) judge_ = connect(arguments.bot_file).find(*arguments.judge);
  if (judge_ == nullptr) {
    throw Error(Errc::invalid_input,
                fmt::format("neither file has a model `{}` to be the judge; add it under `models`", *arguments.judge));
  }
}

Roster& LiveModels::connect(const std::filesystem::path& file) {
  configs_.push_back(load_config(file, program_.registry, program_.environment, ConfigUse::gateway));
  Roster& roster = rosters_.emplace_back(program_.environment, configs_.back());
  roster.connect();
  return roster;
}

replay::Amount LiveModels::cap_for(const replay::Quotation& quotation) const {
  if (arguments_.max_cost && !arguments_.max_tokens && !quotation.unpriced.empty()) {
    throw Error(Errc::invalid_input,
                fmt::format("--max-cost cannot hold, since {} has no `price`; give it one, or add --max-tokens",
                            quotation.unpriced.front()));
  }
  replay::Amount cap = no_cap;
  if (arguments_.max_cost) cap.cost = *arguments_.max_cost;
  if (arguments_.max_tokens) cap.tokens = static_cast<std::int64_t>(*arguments_.max_tokens);
  if (arguments_.max_cost || arguments_.max_tokens) return cap;
  if (quotation.unpriced.empty() && quotation.most.cost > 0) return {quotation.most.cost, no_cap.tokens};
  return {no_cap.cost, quotation.most.tokens};
}

Task<bool> LiveModels::is_confirmed() const {
  write_err("Go on? [y/N] ");
  LineReader lines(program_.environment, "-");
  const std::optional<Line> line = co_await lines.next();
  if (!line || !is_terminal(Stream::in)) write_err("\n");
  co_return line && (boost::iequals(trimmed(line->text), "y") || boost::iequals(trimmed(line->text), "yes"));
}

Task<std::optional<replay::LiveResult>> LiveModels::ask(const std::vector<replay::Sample>& samples) {
  if (samples.empty()) co_return replay::LiveResult();
  StopSource stop;
  replay::LivePlan plan{
      .model = [this](const std::string& name) -> const ReadyModel& { return rosters_.front().get(name); },
      .judge = judge_,
      .stop = &stop};
  const replay::Quotation quotation = replay::quote(samples, plan);
  plan.cap = cap_for(quotation);
  write_err(printable(quotation_in_words(samples.size(), quotation, plan.cap)));
  if (!arguments_.yes && !co_await is_confirmed()) co_return std::nullopt;

  // What has been paid for still gets its page.
  const StopOnSignal on_signal(program_.environment, [&stop] { stop.request(); });
  ProgressLine progress(program_.environment.clock());
  const std::string what = fmt::format("of {} asked live", counted(samples.size(), "turn"));
  plan.on_progress = [&](std::size_t done) { progress.update(what, done); };
  co_return co_await replay::ask_live(program_.environment, samples, plan);
}

Task<> LiveModels::close() {
  for (Roster& roster : rosters_) co_await roster.close();
}

}  // namespace confab::cli
