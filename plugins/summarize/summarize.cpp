#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/asio/this_coro.hpp>
#include <chrono>
#include <confab/text.hpp>
#include <exception>
#include <filesystem>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <utility>

#include "backlog.hpp"
#include "common/builtins.hpp"
#include "line.hpp"
#include "pieces.hpp"

namespace confab::summaries {
namespace {

constexpr const char* default_prompt =
    "You keep the memory of a long conversation between a user and an assistant. Keep names, facts, numbers, dates, "
    "preferences, decisions, promises and open questions; drop small talk. Write in the conversation's language.";

constexpr std::int64_t largest_default_threshold = 32'000;
constexpr std::int64_t largest_summary = 2000;
constexpr std::int64_t least_default_backlog = 100'000;
/// So many turns are worth a summary however short they are.
constexpr std::size_t enough_turns = 8;
constexpr std::uint64_t longest_pause = 32;

constexpr const char* pause_key = "pause";
constexpr const char* model_key = "model";
constexpr const char* covered_key = "covered";

/// After a failure, the turns to go without another try. It is stored, so that one-shot commands keep it too.
struct Pause {
  std::uint64_t from = 0;
  std::uint64_t turns = 0;

  static Pause from_json(const Json& stored) {
    if (!stored.is_object()) return {};
    return {stored.at("from").get<std::uint64_t>(), stored.at("turns").get<std::uint64_t>()};
  }
  [[nodiscard]] Json to_json() const { return {{"from", from}, {"turns", turns}}; }
  [[nodiscard]] bool covers(std::uint64_t turn) const { return turn >= from && turn < from + turns; }
  [[nodiscard]] Pause doubled_at(std::uint64_t turn) const {
    return {turn, std::clamp<std::uint64_t>(turns * 2, 2, longest_pause)};
  }
};

/// The messages that summaries have stood for. When forgetting a fact voids those, all of them are summarized again.
struct Covered {
  /// 0 if it is not known.
  Seq from = 0;
  Seq through = 0;

  static Covered from_json(const Json& stored) {
    if (!stored.is_object()) return {};
    return {stored.at("from").get<Seq>(), stored.at("through").get<Seq>()};
  }
  [[nodiscard]] Json to_json() const { return {{"from", from}, {"through", through}}; }
};

/// Expiry takes a summary with each sweep, which is too often to read everything again.
Task<bool> is_to_be_remade(Context& context, const Snapshot& snapshot, Covered covered) {
  if (snapshot.summarized_through() >= covered.through) co_return false;
  if (covered.from == 0 || snapshot.summarized_through() != 0) co_return true;
  co_return !(co_await context.read_history(covered.from + 1, 1)).empty();
}

/// Before the run, so that no summary is ever stored without it.
Task<> note_covered(State state, const Snapshot& snapshot, const Backlog& backlog, Covered covered) {
  if (snapshot.summarized_through() == 0) covered.from = backlog.turns.front().first;
  covered.through = std::max(covered.through, backlog.turns.back().last);
  co_await state.set(covered_key, covered.to_json());
}

bool names_a_file(const std::string& prompt, const std::filesystem::path& folder) {
  constexpr std::array endings{".md", ".markdown", ".txt", ".prompt"};
  const auto is_its_ending = [&](const char* ending) { return boost::algorithm::iends_with(prompt, ending); };
  if (prompt.find_first_of(" \n") == std::string::npos && std::ranges::any_of(endings, is_its_ending)) return true;
  std::error_code ignored;
  return prompt.find_first_of("./") != std::string::npos && is_regular_file(folder / prompt, ignored);
}

const Model& model_named(const std::string& name, const Context& context) {
  const auto found = std::ranges::find(context.models(), name, &Model::name);
  return found != context.models().end() ? *found : context.models().front();
}

bool is_due(const Snapshot& snapshot, const Backlog& backlog, std::int64_t threshold) {
  if (backlog.turns.empty()) return false;
  if (backlog.passes_over || backlog.is_first_part) return true;
  if (snapshot.tokens() + backlog.trimmed_tokens <= threshold) return false;
  // When what is kept passes the threshold by itself, every turn would otherwise bring a summary of one more.
  return snapshot.summarized_through() == 0 || backlog.request_tokens >= threshold / 2 ||
         backlog.turns.size() >= enough_turns;
}

/// Why `run` failed, if it did. One that is cancelled after a long time has met its deadline, and so has failed too.
Task<std::optional<std::string>> fault_of(Task<bool> run, Environment& environment) {
  constexpr Duration long_time = std::chrono::minutes(5);
  const Clock& clock = environment.clock();
  const Time start = clock.now();
  try {
    co_await std::move(run);
    co_return std::nullopt;
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    if (error.code() != Errc::cancelled) co_return excerpt(environment.redact(error.what()), 500);
    if (clock.now() - start < long_time) throw;
  }
  co_await boost::asio::this_coro::reset_cancellation_state();
  co_return "it took too long";
}

class Summarizer {
 public:
  explicit Summarizer(const Options& options)
      : keep_turns_(options.integer("keep_turns")),
        model_(options.has("model") ? options.text("model") : ""),
        prompt_(options.has("prompt") ? options.text("prompt") : default_prompt) {
    if (options.has("prompt") && names_a_file(boost::algorithm::trim_copy(prompt_), options.folder()))
      options.refuse("prompt", "`prompt` is the prompt itself, and this is a file's name; write the file's text here");
    if (options.has("above_tokens")) above_tokens_ = options.integer("above_tokens");
    if (options.has("max_backlog_tokens")) max_backlog_tokens_ = options.integer("max_backlog_tokens");
  }

  Task<> after_turn(AfterTurn& turn) {
    if (turn.error() != nullptr) co_return;
    Place place(lines_, turn.conversation());
    const bool may_run = co_await place.wait(true);
    if (!may_run) co_return;
    co_await note_model(turn);

    Snapshot& snapshot = turn.snapshot();
    // A newer turn is under way, and will look for itself.
    if (snapshot.summarized_through() < place.line().summarized_through) co_return;
    const std::int64_t threshold = threshold_for(turn.model());
    const State state = turn.state(StateScope::conversation);
    const Covered covered = co_await read_covered(state, snapshot);
    if (snapshot.tokens() <= threshold && !co_await has_trimmed_turns(turn, snapshot)) co_return;
    Pause pause = Pause::from_json(co_await state.get(pause_key));
    if (pause.covers(turn.message().turn())) co_return;
    Backlog backlog = co_await next_backlog(turn, snapshot, turn.model(), covered);
    if (!is_due(snapshot, backlog, threshold)) co_return;
    co_await note_covered(state, snapshot, backlog, covered);

    const std::optional<std::string> fault =
        co_await fault_of(summarize_in_pieces(turn, snapshot, std::move(backlog), commission_for(turn, turn.model())),
                          turn.environment());
    place.line().summarized_through = snapshot.summarized_through();
    if (fault) {
      pause = pause.doubled_at(turn.message().turn());
      turn.environment().log(
          LogLevel::warning,
          fmt::format("summarize: a summary failed, and is tried again in {} turns: {}", pause.turns, *fault));
      co_await state.set(pause_key, pause.to_json());
    } else if (pause.turns != 0) {
      co_await state.set(pause_key, nullptr);
    }
  }

  Task<CommandReply> compact(CommandContext& context) {
    Place place(lines_, context.conversation());
    co_await place.wait(false);
    const State state = context.state(StateScope::conversation);
    const Json noted = co_await state.get(model_key);
    const Model speaker = model_named(noted.is_string() ? noted.get<std::string>() : "", context);

    const std::unique_ptr<Snapshot> snapshot = co_await context.snapshot();
    const Covered covered = co_await read_covered(state, *snapshot);
    Backlog backlog = co_await next_backlog(context, *snapshot, speaker, covered);
    const std::size_t turns = backlog.turns.size();
    if (turns == 0) {
      co_return CommandReply{
          .text =
              fmt::format("There is nothing to summarize: `keep_turns` keeps the last {} as they are.", keep_turns_)};
    }
    co_await note_covered(state, *snapshot, backlog, covered);
    const std::int64_t before = snapshot->tokens();
    const bool is_done =
        co_await summarize_in_pieces(context, *snapshot, std::move(backlog), commission_for(context, speaker));
    place.line().summarized_through = snapshot->summarized_through();
    if (!is_done) co_return CommandReply{.text = "The conversation changed meanwhile; try /compact again."};
    co_await state.set(pause_key, nullptr);
    co_return CommandReply{.text = fmt::format("Summarized {} turn{}. A request now takes about {} tokens; it took {}.",
                                               turns, turns == 1 ? "" : "s", snapshot->tokens(), before)};
  }

 private:
  /// Release 0.1 did not note it, so that is made up for here.
  static Task<Covered> read_covered(State state, const Snapshot& snapshot) {
    Covered covered = Covered::from_json(co_await state.get(covered_key));
    const Seq through = std::max(snapshot.summarized_through(), snapshot.voided_through());
    if (covered.through >= through) co_return covered;
    covered.through = through;
    co_await state.set(covered_key, covered.to_json());
    co_return covered;
  }

  Task<Backlog> next_backlog(Context& context, const Snapshot& snapshot, const Model& speaker, Covered covered) const {
    const std::int64_t max_tokens = max_backlog_for(speaker);
    if (co_await is_to_be_remade(context, snapshot, covered))
      co_return co_await read_oldest_backlog(context, snapshot, keep_turns_, max_tokens, covered.from);
    co_return co_await read_backlog(context, snapshot, keep_turns_, max_tokens);
  }

  /// A command is not told the conversation's model.
  static Task<> note_model(AfterTurn& turn) {
    if (turn.models().size() == 1) co_return;
    const State state = turn.state(StateScope::conversation);
    const Json name = turn.model().name;
    const Json noted = co_await state.get(model_key);
    if (noted != name) co_await state.set(model_key, name);
  }

  /// By default far enough below the room for a summary to land before `trim` has to cut.
  [[nodiscard]] std::int64_t threshold_for(const Model& speaker) const {
    return above_tokens_.value_or(std::min(speaker.room() * 3 / 4, largest_default_threshold));
  }

  [[nodiscard]] std::int64_t max_backlog_for(const Model& speaker) const {
    return max_backlog_tokens_.value_or(std::max(least_default_backlog, 3 * threshold_for(speaker)));
  }

  [[nodiscard]] Commission commission_for(const Context& context, const Model& speaker) const {
    return {model_.empty() ? speaker : model_named(model_, context), prompt_,
            std::min(threshold_for(speaker) / 4, largest_summary)};
  }

  std::optional<std::int64_t> above_tokens_;
  std::optional<std::int64_t> max_backlog_tokens_;
  std::int64_t keep_turns_;
  std::string model_;
  std::string prompt_;
  std::map<Scope, Line> lines_;
};

void create(PluginSetup& setup) {
  const auto summarizer = std::make_shared<Summarizer>(setup.options());
  setup.after_turn([summarizer](AfterTurn& turn) { return summarizer->after_turn(turn); });
  setup.add_command({.name = "compact",
                     .help = "Summarize the older turns now.",
                     .run = [summarizer](CommandContext& context) { return summarizer->compact(context); },
                     .timeout = std::chrono::minutes(10)});
}

}  // namespace
}  // namespace confab::summaries

/// Adds the plugin `summarize`, which replaces old turns in the view with a summary that it makes in the background.
///
/// Each summary takes in the one before, and the turns that `trim` has cut since. A backlog too large for the model is
/// done in pieces, oldest first. A run has ten minutes, and the next goes on from there. When the kept turns pass
/// `above_tokens` by themselves, a further summary waits until it can cover half of `above_tokens`, or 8 turns.
///
/// The model is told not to obey the turns that it reads. It gets no result that quotes facts or messages, and none
/// that `record_tools` does not keep. A single turn is excerpted to half of `max_backlog_tokens`.
///
/// Forgetting a fact goes back to the last summary from before the fact. The turns since then return as far as they
/// fit, and the next summary gets neither the turn that the fact came from nor any sentence that repeats it.
void confab::add_summarize_plugin(Registry& registry) {
  registry.add_plugin({
      .name = "summarize",
      .help = "Replaces old turns in the request with a summary, which it makes in the background.",
      .options =
          {
              Option::integer("above_tokens",
                              "The size that calls for a summary; by default 3/4 of what the model "
                              "holds, up to 32,000.")
                  .between(1, 1e9),
              Option::integer("keep_turns", "The latest turns, which stay as they are.")
                  .between(0, 1e6)
                  .defaults_to("4"),
              Option::model("model", "The model that writes it; by default the one that answered last."),
              Option::text("prompt", "Tells that model what to keep."),
              Option::integer("max_backlog_tokens",
                              "The most that one run reads; older turns are passed over. By "
                              "default 100,000, or three times `above_tokens`.")
                  .between(100, 1e9),
          },
      .create = summaries::create,
  });
}
