#include "commands/commands.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/text.hpp>
#include <list>
#include <map>
#include <utility>
#include <vector>

#include "base/async.hpp"
#include "base/limits.hpp"
#include "base/scope_exit.hpp"
#include "commands/batch_line.hpp"
#include "config/output.hpp"
#include "console/line_reader.hpp"
#include "program/faults.hpp"
#include "program/outcome_writer.hpp"
#include "program/signals.hpp"

namespace confab::cli {
namespace {

/// How far input is read past busy conversations, in search of one for a free job.
constexpr std::size_t read_ahead_bytes = 8 * limits::mib;
/// Roughly what a waiting line takes beyond its own bytes.
constexpr std::size_t line_overhead_bytes = 512;
/// A longer line is parsed on a worker, so that running turns go on.
constexpr std::size_t quick_line_bytes = 256 * limits::kib;
/// Of one conversation: a line, and those that steer its turn.
constexpr std::size_t max_lines_under_way = 100;

/// Whether the bot turned the message away for what its line says, before any turn began.
bool blames_line(const Outcome& outcome) {
  if (!outcome.error || !outcome.model.empty()) return false;
  const Errc code = outcome.error->code();
  return code == Errc::invalid_input || code == Errc::too_large || code == Errc::id_conflict;
}

/// Each running conversation has a lane of lines. A line is admitted only while a job is free, unless it steers one, so
/// a new lane never waits, and lanes start in the order of the input.
class Batch {
 public:
  Batch(Environment& environment, BotService& bot, const BatchArguments& arguments)
      : environment_(environment),
        bot_(bot),
        jobs_(arguments.jobs),
        files_folder_(arguments.files_folder),
        output_(arguments.schema_file ? std::optional(read_schema_file(*arguments.schema_file)) : std::nullopt),
        writer_(environment, [this] { abandon(); }),
        reading_(environment),
        running_(environment) {}

  Task<int> run() {
    if (!stopped_) reading_.spawn([this] { return read_and_keep_failure(); });
    co_await reading_.join();
    co_await running_.join();
    co_await writer_.finish();
    if (input_failure_) throw Error(*input_failure_);
    if (stopped_) complain(fmt::format("stopped; {} were not read", unadmitted_.value_or(splitter_.describe_rest())));
    co_return writer_.none_failed() && !stopped_ ? exit_done : exit_failed;
  }

  /// Every line that was read still gets its outcome.
  void stop() {
    stopped_ = true;
    reading_.cancel_all();
    bot_.cancel_all();
  }

 private:
  struct Waiting {
    BatchLine line;
    std::size_t bytes = 0;
  };
  struct Lane {
    std::list<Waiting> lines;
    /// Those that were taken from there, and whose outcomes are not yet written.
    std::size_t under_way = 0;
    /// Keeps the outcomes in the order of the lines.
    Gate outcomes;
    Signal changed;

    [[nodiscard]] bool has_line_to_send() const {
      return !lines.empty() &&
             (under_way == 0 || (lines.front().line.prompt.steers && under_way < max_lines_under_way));
    }
  };
  using Lanes = std::map<std::pair<std::string, std::string>, Lane>;

  /// Nobody reads the outcomes any more. Running turns end as usual, and no other starts.
  void abandon() {
    abandoned_ = true;
    reading_.cancel_all();
  }

  Task<> read_and_keep_failure() {
    try {
      co_await read();
    } catch (const Error& error) {
      if (error.code() != Errc::cancelled) input_failure_ = error;
    }
  }

  Task<> read() {
    LineReader input(environment_, "-");
    bool has_warned = false;
    for (bool has_ended = false;;) {
      while (waiting_bytes_ >= read_ahead_bytes) co_await wait_for_progress();
      co_await writer_.wait_for_room();
      std::string rest = lanes_.size() >= jobs_ ? splitter_.describe_rest() : std::string();
      if (std::optional<BatchPiece> piece = splitter_.next()) {
        const std::size_t bytes = piece->line.text.size() + line_overhead_bytes;
        BatchLine parsed;
        const auto parse = [&] { parsed = parse_batch_line(std::move(*piece)); };
        if (bytes > quick_line_bytes) {
          co_await environment_.workers().run(parse);
        } else {
          parse();
        }
        if (lanes_.size() >= jobs_ && !steers_a_lane(parsed.prompt)) {
          unadmitted_ = std::move(rest);
          while (lanes_.size() >= jobs_) co_await wait_for_progress();
          unadmitted_.reset();
        }
        admit(std::move(parsed), bytes);
        continue;
      }
      if (has_ended) co_return;
      std::optional<Line> line = co_await input.next();
      has_ended = !line;
      if (!line) {
        splitter_.finish();
        continue;
      }
      if (valid_utf8(line->text) != line->text && !std::exchange(has_warned, true))
        environment_.log(LogLevel::warning, not_utf8(fmt::format("line {}", line->number)));
      splitter_.feed(std::move(*line));
    }
  }

  Task<> wait_for_progress() {
    progress_.reset();
    return progress_.wait();
  }

  [[nodiscard]] bool steers_a_lane(const Prompt& prompt) const {
    return prompt.steers && lanes_.contains({prompt.to.owner, prompt.to.conversation});
  }

  void admit(BatchLine parsed, std::size_t bytes) {
    const Address& to = parsed.prompt.to;
    if (to.conversation.empty()) return refuse(parsed);

    // A bad line waits in its lane too, so that a conversation's outcomes keep the order of its lines.
    const auto [lane, is_new] = lanes_.try_emplace({to.owner, to.conversation});
    lane->second.lines.push_back({std::move(parsed), bytes});
    lane->second.changed.set();
    waiting_bytes_ += bytes;
    if (is_new) running_.spawn([this, lane] { return run_lane(lane); });
  }

  Task<> run_lane(Lanes::iterator place) {
    Lane& lane = place->second;
    TaskGroup sending(environment_);
    while (lane.under_way > 0 || (!lane.lines.empty() && !abandoned_)) {
      // Their files are read first, so that all get in line at once.
      std::vector<BatchLine> together;
      while (lane.has_line_to_send() && !abandoned_) {
        BatchLine& line = together.emplace_back(take_line(lane));
        if (!line.fault && std::ranges::any_of(line.prompt.parts, is_unread_file)) co_await read_files_of(line);
      }
      for (BatchLine& line : together)
        sending.spawn([this, &lane, own = std::move(line)]() mutable { return answer(lane, std::move(own)); });
      lane.changed.reset();
      if (lane.under_way > 0) co_await lane.changed.wait();
      if (lane.under_way == 0) co_await sending.join();
    }
    lanes_.erase(place);
    progress_.set();
  }

  BatchLine take_line(Lane& lane) {
    Waiting first = std::move(lane.lines.front());
    lane.lines.pop_front();
    ++lane.under_way;
    if (waiting_bytes_ >= read_ahead_bytes) progress_.set();
    waiting_bytes_ -= first.bytes;
    return std::move(first.line);
  }

  Task<> answer(Lane& lane, BatchLine line) {
    const ScopeExit done([&lane] {
      --lane.under_way;
      lane.changed.set();
    });
    Gate::Ticket place(lane.outcomes);
    if (line.fault) {
      co_await place.wait();
      refuse(line);
    } else {
      Listener listener{.on_recovered = [this](const Outcome& recovered) { writer_.write(recovered); }};
      Outcome outcome = co_await bot_.door(this_program).send(std::move(line.prompt), std::move(listener));
      if (blames_line(outcome)) outcome.error = at_line(line, *outcome.error);
      co_await place.wait();
      writer_.write(outcome);
    }
    co_await writer_.wait_for_room();
  }

  Task<> read_files_of(BatchLine& line) {
    const auto read = [&] { read_named_files(environment_.files(), files_folder_, line.prompt.parts); };
    if (const std::optional<Error> failure = co_await attempt(environment_.workers().run(read)))
      line.fault = at_line(line, *failure);
  }

  void refuse(const BatchLine& line) {
    writer_.write({.conversation = line.prompt.to.conversation,
                   .owner = line.prompt.to.owner,
                   .id = line.prompt.id,
                   .status = Status::failed,
                   .error = line.fault->with_message(environment_.redact(line.fault->what()))});
  }

  Environment& environment_;
  BotService& bot_;
  std::size_t jobs_;
  std::optional<std::filesystem::path> files_folder_;
  std::optional<OutputFormat> output_;
  OutcomeWriter writer_;
  TaskGroup reading_;
  TaskGroup running_;

  Lanes lanes_;
  std::size_t waiting_bytes_ = 0;
  /// A job or some read-ahead has become free.
  Signal progress_;
  BatchSplitter splitter_;
  /// While a line waits for a job: how the splitter described the rest before it.
  std::optional<std::string> unadmitted_;
  std::optional<Error> input_failure_;
  bool stopped_ = false;
  bool abandoned_ = false;
};

}  // namespace

Task<int> run_batch(Program& program, BatchArguments arguments) {
  BotService bot = program.load_bot(arguments.bot_file);
  if (std::optional<std::filesystem::path>& folder = arguments.files_folder) {
    if (!std::filesystem::is_directory(*folder)) {
      complain(fmt::format("--files-in: there is no folder {}", folder->string()));
      co_return exit_usage;
    }
    folder = std::filesystem::canonical(*folder);
  }
  Batch batch(program.environment, bot, arguments);
  const StopOnSignal stop(program.environment, [&] { batch.stop(); });
  co_return co_await with_open_bot(bot, [&] { return batch.run(); });
}

}  // namespace confab::cli
