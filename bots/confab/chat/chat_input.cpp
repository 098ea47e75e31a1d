#include "chat/chat_input.hpp"

#include <fmt/format.h>

#include <confab/text.hpp>

#include "base/async.hpp"
#include "base/limits.hpp"
#include "chat/line_editor.hpp"
#include "console/line_reader.hpp"
#include "console/output.hpp"

namespace confab::cli {
namespace {

/// The editor blocks, so it runs on a worker, and the bot's background work goes on meanwhile.
class TerminalInput : public ChatInput {
 public:
  TerminalInput(Workers& workers, Stream screen, std::vector<std::string> commands)
      : workers_(workers), editor_(screen, std::move(commands)) {}

  Task<std::optional<std::string>> next() override {
    std::optional<std::string> entry;
    const std::function<void()> read = [&] { entry = editor_.read(); };
    co_await workers_.run(read);
    co_return entry;
  }
  TypedAhead typed_ahead() override { return editor_.typed_ahead(); }
  void nudge(Nudge nudge) override { editor_.nudge(std::move(nudge)); }
  void set_history(const std::vector<std::string>& lines) override { editor_.set_history(lines); }
  [[nodiscard]] InputProgress progress() const override { return editor_.progress(); }
  [[nodiscard]] bool is_interactive() const override { return true; }

 private:
  Workers& workers_;
  LineEditor editor_;
};

class PipedInput : public ChatInput {
 public:
  explicit PipedInput(Environment& environment)
      : lines_(environment, "-", limits::message_bytes), reading_(environment) {}

  Task<std::optional<std::string>> next() override {
    std::optional<Line> line;
    std::optional<Error> failure;
    reading_.spawn([&] { return read(line, failure); });
    co_await reading_.join();
    if (failure && failure->code() != Errc::cancelled) throw Error(*failure);
    if (!line) co_return std::nullopt;
    if (line->too_long) {
      throw Error(Errc::too_large, fmt::format("line {} is over the limit of {} MiB for a message", line->number,
                                               limits::message_bytes / limits::mib));
    }
    co_return valid_utf8(std::move(line->text));
  }

  void nudge(Nudge nudge) override {
    if (nudge.kind == Nudge::Kind::stop) reading_.cancel_all();
    if (nudge.kind == Nudge::Kind::print) write_err(nudge.text + "\n");
  }
  void set_history(const std::vector<std::string>&) override {}
  [[nodiscard]] InputProgress progress() const override {
    return {lines_.position() + lines_.read_ahead(), lines_.read_ahead()};
  }
  [[nodiscard]] bool is_interactive() const override { return false; }

 private:
  Task<> read(std::optional<Line>& line, std::optional<Error>& failure) {
    try {
      line = co_await lines_.next();
    } catch (...) {
      failure = Error::from(std::current_exception());
    }
  }

  LineReader lines_;
  TaskGroup reading_;
};

}  // namespace

std::unique_ptr<ChatInput> make_chat_input(Environment& environment, std::vector<std::string> commands) {
  for (const Stream screen : {Stream::out, Stream::err}) {
    if (is_terminal(Stream::in) && is_terminal(screen)) {
      return std::make_unique<TerminalInput>(environment.workers(), screen, std::move(commands));
    }
  }
  return std::make_unique<PipedInput>(environment);
}

}  // namespace confab::cli
