#include "chat/chat.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <iterator>
#include <map>

#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "bot/service/handoff.hpp"
#include "chat/chat_input.hpp"
#include "chat/recap.hpp"
#include "chat/steering.hpp"
#include "chat/typed_line.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "program/reply_view.hpp"
#include "program/signals.hpp"

namespace confab::cli {
namespace {

constexpr std::string_view terminal_help =
    R"(/quit or Ctrl-D leaves. Ctrl-C stops a reply, or clears the line.
What you type during a reply is read at its next step, and /stop stops it.
A line that ends in \ goes on in the next, and a paste is one message.
Start a message with // to send a leading slash.)";

std::vector<std::string> command_words(const BotService& bot) {
  std::vector<std::string> words{"/quit"};
  for (const std::string& name : bot.command_names()) words.push_back("/" + name);
  if (std::ranges::count(words, "/stop") == 0) words.emplace_back("/stop");
  std::ranges::sort(words);
  return words;
}

std::string title_of(const Config& config) {
  if (config.models.size() > 1) return fmt::format("{} · {} models", config.name, config.models.size());
  return fmt::format("{} · {}", config.name, config.models.front().model.id);
}

std::vector<int> signals_to_watch(bool interactive) {
  if (!interactive) return {SIGINT, SIGTERM};
  return {SIGINT, SIGTERM, SIGHUP, SIGWINCH, SIGCONT};
}

class Chat {
 public:
  Chat(Program& program, BotService& bot, ChatArguments arguments)
      : environment_(program.environment),
        bot_(bot),
        address_(std::move(arguments.address)),
        save_folder_(std::move(arguments.save_folder)),
        view_(environment_),
        commands_(command_words(bot)),
        input_(make_chat_input(environment_, commands_)),
        interactive_(input_->is_interactive()),
        signals_(environment_, signals_to_watch(interactive_), [this](int number) { on_signal(number); }),
        diversion_(program.log, environment_.executor(), [this](const std::string& line) { on_log(line); }) {}

  Task<int> run() {
    if (interactive_) {
      view_.aside(Tone::strong, title_of(bot_.config()));
      view_.aside(Tone::dim, "/help lists the commands. Ctrl-C stops a reply, and Ctrl-D leaves.");
    }
    for (const std::string& notice : bot_.config().notices) view_.aside(Tone::dim, environment_.redact(notice));
    try {
      co_await enter_conversation();
      // A script has no eyes. Like `confab approve`, it answers for what waited before it began.
      if (!interactive_ && waited_already_) {
        for (auto& [key, sent] : shown_after_) sent = 0;
      }
      while (!leaving_) co_await take_entry();
    } catch (const Error&) {
      // After a hang-up, there is nobody to write to.
      if (!stopped_ || !interactive_) throw;
    }
    // What follows may wait for background work, and Ctrl-C should be able to end that.
    signals_.release();
    co_return !interactive_ && (failed_ || stopped_) ? exit_failed : exit_done;
  }

 private:
  void on_signal(int number) {
    if (number == SIGWINCH || number == SIGCONT) {
      if (prompting_) input_->nudge({number == SIGWINCH ? Nudge::Kind::resized : Nudge::Kind::continued});
    } else if (number == SIGINT && interactive_) {
      if (prompting_) input_->nudge({Nudge::Kind::interrupt});
      bot_.cancel(address_);
    } else {
      // A closing terminal may send SIGHUP twice, once itself and once through the shell.
      if (number != SIGHUP) signals_.release();
      leaving_ = stopped_ = true;
      input_->nudge({Nudge::Kind::stop});
      bot_.cancel_all();
    }
  }

  void on_log(const std::string& line) {
    prompting_ ? input_->nudge({Nudge::Kind::print, line}) : view_.aside(Tone::dim, line);
  }

  /// An empty row, which sets things apart for a person.
  void space() {
    if (interactive_) view_.aside(Tone::plain, "");
  }

  void report(const std::string& fault) {
    failed_ = true;
    view_.aside(Tone::error, "error: " + environment_.redact(fault));
  }

  Task<> enter_conversation() {
    Recap recap = co_await read_recap(bot_.door(this_program), address_);
    show(recap);
    for (std::string& message : recap.sent) message = line_for(std::move(message));
    input_->set_history(recap.sent);
    co_await with_steering(show_unfinished_turn());
  }

  Task<> with_steering(Task<> turn) {
    Steering steering(bot_, environment_, *input_, view_, address_, std::bind_front(&Chat::finish, this));
    co_await steering.run(std::move(turn));
  }

  Task<> show_unfinished_turn() {
    view_.begin();
    const ScopeExit end([this] { view_.end(); });
    const std::optional<Outcome> outcome = co_await bot_.door(this_program).resume(address_, listener());
    if (outcome) co_return co_await finish(*outcome);
    if (std::optional<Outcome> parked = co_await bot_.door(this_program).parked(address_)) {
      // The recap has shown it.
      parked->text.clear();
      parked->files.clear();
      waited_already_ = true;
      co_await finish(*parked);
    }
  }

  void show(const Recap& recap) {
    if (!interactive_ && recap.entries.empty()) return;
    space();
    const std::string name = printable_line(address_.conversation, 60);
    const std::string_view state = recap.entries.empty() ? " (new)"
                                   : recap.has_earlier   ? ", the last turns"
                                                         : ", so far";
    view_.aside(Tone::dim, fmt::format("── conversation \"{}\"{} ──", name, state));
    for (const Recap::Entry& entry : recap.entries) {
      view_.aside(Tone::dim, (entry.role == Role::user ? "> " : "") + entry.text);
    }
  }

  Task<> take_entry() {
    if (std::exchange(space_due_, true)) space();
    std::optional<std::string> entry;
    try {
      prompting_ = true;
      const ScopeExit done([this] { prompting_ = false; });
      entry = co_await input_->next();
    } catch (const Error& error) {
      if (error.code() != Errc::too_large) throw;
      co_return report(error.what());
    }

    if (!entry || leaving_) {
      leaving_ = true;
    } else if (is_blank(*entry)) {
      space_due_ = false;
    } else if (const std::optional<std::string_view> name = command_name(*entry)) {
      co_await run_command("/" + std::string(*name), *entry);
    } else {
      entry->erase(entry->find_last_not_of('\n') + 1);
      co_await with_steering(take_turns({.send = {Text{message_of(std::move(*entry))}}}));
    }
  }

  Task<> run_command(std::string word, std::string line) {
    const bool known = std::ranges::binary_search(commands_, word);
    if (word == "/quit" || (word == "/exit" && !known)) {
      leaving_ = true;
      co_return;
    }
    if (word == "/stop" && std::ranges::count(bot_.command_names(), "stop") == 0)
      co_return view_.aside(Tone::dim, "(no reply is under way)");
    CommandReply reply;
    try {
      view_.begin();
      const ScopeExit end([this] { view_.end(); });
      reply = co_await bot_.door(this_program)
                  .run_command({.to = address_, .line = std::move(line), .is_local = true, .shown = seen_calls()});
    } catch (const std::exception& error) {
      report(error.what());
      if (!known) view_.aside(Tone::dim, fmt::format("(to send it as a message, start it with /{})", word));
      co_return;
    }

    show(reply);
    if (word == "/help" && interactive_) view_.aside(Tone::dim, terminal_help);
    if (reply.switch_to) {
      address_.conversation = *reply.switch_to;
      co_await enter_conversation();
    }
    std::ranges::move(reply.attach, std::back_inserter(attached_));
    if (reply.proceed || !reply.send.empty()) co_await with_steering(take_turns(std::move(reply)));
  }

  void show(const CommandReply& reply) {
    if (is_blank(reply.text)) return;
    const std::string text = reply.text.substr(0, reply.text.find_last_not_of('\n') + 1);
    // Words that only accompany something for the chat to do are no result.
    if (interactive_ || reply.switch_to || !reply.attach.empty() || reply.proceed)
      return view_.aside(Tone::plain, text);
    write_out(printable(text) + '\n');
  }

  Task<> take_turns(CommandReply asked) {
    Prompt prompt{.to = address_};
    if (!asked.send.empty()) prompt.parts = std::exchange(attached_, {});
    if (!asked.proceed) space();
    view_.begin();
    const ScopeExit end([this] { view_.end(); });
    const auto between = [this](std::optional<Outcome> first) -> Task<> {
      if (first) co_await finish(*first);
      space();
      view_.begin();
    };
    const auto last =
        co_await bot_.door(this_program).follow_up(std::move(asked), std::move(prompt), listener(), between);
    if (last) co_await finish(*last);
  }

  Task<> finish(const Outcome& outcome) {
    const SavedFiles saved = co_await save_sent_files(bot_.door(this_program), outcome, save_folder_);
    if (outcome.error || !saved.are_all_saved) failed_ = true;
    if (!outcome.awaiting.empty()) note_shown(outcome.awaiting);
    co_await view_.finish(outcome);
    view_.show(saved);
    if (has_handoff(bot_.door(this_program)) && outcome.turn > 1) {
      const std::string words = co_await read_operators_words(bot_.door(this_program), address_);
      if (!words.empty()) view_.aside(Tone::plain, "(meanwhile) " + words);
    }
    if (!outcome.awaiting.empty())
      co_return view_.aside(Tone::dim, "(/approve runs it, and /deny refuses; a new message drops it)");
    if (interactive_ && outcome.error && outcome.error->retryable()) view_.aside(Tone::dim, "(/retry sends it again)");
  }

  void note_shown(const std::vector<AwaitedCall>& calls) {
    const std::map<std::string, std::uint64_t> earlier = std::exchange(shown_after_, {});
    const std::uint64_t sent = input_->progress().sent;
    for (const AwaitedCall& call : calls)
      shown_after_[call.key] = earlier.contains(call.key) ? earlier.at(call.key) : sent;
  }

  /// The keys of the calls that were on the screen when the last entry was ended.
  [[nodiscard]] std::vector<std::string> seen_calls() const {
    std::vector<std::string> keys;
    for (const auto& [key, sent] : shown_after_) {
      if (sent < input_->progress().taken) keys.push_back(key);
    }
    return keys;
  }

  Listener listener() {
    return {.on_event = [this](const Event& event) { view_.show(event); },
            // Only a turn that the store failed to close can be open after `enter_conversation`.
            .on_recovered =
                [this](const Outcome& recovered) {
                  view_.end();
                  view_.aside(Tone::dim, fmt::format("(that turn {})", to_string(recovered.status)));
                  view_.begin();
                },
            .shows_text = view_.shows_text()};
  }

  Environment& environment_;
  BotService& bot_;
  Address address_;
  std::optional<std::filesystem::path> save_folder_;
  ReplyView view_;
  std::vector<std::string> commands_;
  std::unique_ptr<ChatInput> input_;
  bool interactive_;
  SignalWatch signals_;
  Log::Diversion diversion_;

  /// For the next message.
  std::vector<Part> attached_;
  /// For each call that waits, by its key: how much input had been sent when it was first shown.
  std::map<std::string, std::uint64_t> shown_after_;
  bool waited_already_ = false;
  bool prompting_ = false;
  bool space_due_ = true;
  bool leaving_ = false;
  bool stopped_ = false;
  bool failed_ = false;
};

}  // namespace

Task<int> run_chat(Program& program, ChatArguments arguments) {
  BotService bot = program.load_bot(arguments.bot_file);
  Chat chat(program, bot, std::move(arguments));
  co_return co_await with_open_bot(bot, [&] {
    bot.keep_indexing();
    return chat.run();
  });
}

}  // namespace confab::cli
