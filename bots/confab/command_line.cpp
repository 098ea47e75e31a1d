#include "command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <memory>
#include <sstream>

#include "chat/chat.hpp"
#include "commands/ask.hpp"
#include "commands/batch.hpp"
#include "commands/check.hpp"
#include "commands/explain.hpp"
#include "commands/gateway.hpp"
#include "commands/init.hpp"
#include "commands/resume.hpp"
#include "commands/tokens.hpp"
#include "console/output.hpp"
#include "history/history_command.hpp"
#include "program/faults.hpp"
#include "support/time.hpp"
#include "version.hpp"

namespace confab::cli {
namespace {

// CLI11 gives a meaning of its own to the arguments `[a,b]`, `{}`, `++` and `%%`. To us they are text, so they get a
// prefix before parsing, which each value loses again.
constexpr char shield = '\x01';

void raise_shield(std::string& argument) {
  if (argument.find_first_of("[{+%\x01") == 0) argument.insert(0, 1, shield);
}

std::string without_shield(const std::string& value) { return value.starts_with(shield) ? value.substr(1) : value; }

/// Declares one command's arguments. A name without a dash is a positional.
class Syntax {
 public:
  explicit Syntax(CLI::App& command) : command_(command) {}

  /// `take` may throw `CLI::ValidationError`.
  CLI::Option* value(const std::string& names, const std::string& placeholder, const std::string& help,
                     const std::function<void(const std::string&)>& take) {
    const auto convert = [take, names](const CLI::results_t& values) {
      if (names.starts_with('-') && values.size() > 1) {
        throw CLI::ValidationError(last_of(names) + " is given more than once; keep one");
      }
      for (const std::string& each : values) take(without_shield(each));
      return true;
    };
    return command_.add_option(names, CLI::callback_t(convert), help)->option_text(placeholder)->take_all();
  }

  template <class Target>
  CLI::Option* text(const std::string& names, const std::string& placeholder, Target& target, const std::string& help) {
    return value(names, placeholder, help, [&target](const std::string& given) { target = given; });
  }

  template <class Target>
  void id(const std::string& names, const std::string& placeholder, Target& target, const std::string& help) {
    value(names, placeholder, help, [&target, names](const std::string& given) {
      if (const auto fault = fault_in_id(given)) throw CLI::ValidationError(last_of(names) + " " + *fault);
      target = given;
    });
  }

  template <class Target>
  void count(const std::string& names, Target& target, std::uint64_t most, const std::string& help) {
    value(names, "N", help, [&target, names, most](const std::string& given) {
      std::uint64_t number = 0;
      const char* end = given.data() + given.size();
      if (std::from_chars(given.data(), end, number).ptr != end || number < 1 || number > most) {
        throw CLI::ValidationError(
            fmt::format("{} must be a whole number from 1 to {}, not `{}`", last_of(names), most, given));
      }
      target = number;
    });
  }

  void duration(const std::string& name, Duration& target, const std::string& help) {
    value(name, "TIME", help, [&target, name](const std::string& given) {
      const std::optional<Duration> time = parse_duration(given);
      if (!time || *time <= Duration::zero() || *time > std::chrono::days(30)) {
        throw CLI::ValidationError(
            fmt::format("{} must be a time from 1ms to 30d, as in 90s or 5m, not `{}`", name, given));
      }
      target = *time;
    });
  }

  void listen(server::ListenAddress& target) {
    const std::string help = fmt::format("Where to listen (default: {}); port 0 picks one", target.authority());
    value("--listen", "HOST:PORT", help, [&target](const std::string& given) {
      try {
        target = server::ListenAddress::parse(given);
      } catch (const Error& error) {
        throw CLI::ValidationError(fmt::format("--listen: {}", error.what()));
      }
    });
  }

  void words(const std::string& name, std::vector<std::string>& target, const std::string& help) {
    value(name, " ", help, [&target](const std::string& word) { target.push_back(word); })
        ->expected(1, -1)
        ->allow_extra_args()
        ->required();
  }

  void flag(const std::string& names, bool& target, const std::string& help) { command_.add_flag(names, target, help); }

  void bot_file(std::filesystem::path& target) { text("BOT", " ", target, "The bot's YAML file")->required(); }

  void address(Address& target) {
    id("-c,--conversation", "ID", target.conversation, "The conversation (default: default)");
    id("--user", "USER", target.owner, "The conversation's owner (default: local)");
  }

 private:
  static std::string last_of(const std::string& names) { return names.substr(names.rfind(',') + 1); }

  CLI::App& command_;
};

template <class Arguments>
struct Declared {
  Syntax syntax;
  Arguments& arguments;
};

/// Adds commands to the program or to a group of commands.
class Commands {
 public:
  Commands(CLI::App& parent, Invocation& invocation) : parent_(parent), invocation_(invocation) {
    parent_.require_subcommand(1);
    add_verbose_flag(parent_);
  }

  /// If the command is chosen, `run` gets the arguments that the caller goes on to declare.
  template <class Arguments>
  Declared<Arguments> add(const std::string& name, Task<int> (*run)(Program&, Arguments), const std::string& summary,
                          const std::string& details) {
    CLI::App& command = *parent_.add_subcommand(name, summary)->footer(details + "\n");
    add_verbose_flag(command);
    const auto arguments = std::make_shared<Arguments>();
    command.callback([&invocation = invocation_, run, arguments] {
      invocation.run = [run, arguments](Program& program) { return run(program, *arguments); };
    });
    return {Syntax(command), *arguments};
  }

  Commands add_group(const std::string& name, const std::string& summary, const std::string& details) {
    return {*parent_.add_subcommand(name, summary)->footer(details + "\n"), invocation_};
  }

 private:
  void add_verbose_flag(CLI::App& command) {
    command.add_flag_callback(
        "-v,--verbose", [&invocation = invocation_] { invocation.verbose = true; }, "Log debug messages on stderr");
  }

  CLI::App& parent_;
  Invocation& invocation_;
};

void add_chat(Commands& commands) {
  auto [syntax, arguments] = commands.add("chat", run_chat, "Talk in the terminal",
                                          R"(/help lists the commands. Ctrl-C stops a reply, and Ctrl-D leaves.
With piped input, each line is a message or a command.

Examples:
  confab chat bot.yaml
  confab chat bot.yaml -c holiday
  printf 'My name is Ana.\nWho am I?\n' | confab chat bot.yaml)");
  syntax.bot_file(arguments.bot_file);
  syntax.address(arguments.address);
}

void add_ask(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("ask", run_ask, "Send one message and print the reply",
                   R"(A terminal gets the reply as it is written; a pipe gets only the final text.

Examples:
  confab ask bot.yaml What is the capital of Peru?
  git diff | confab ask bot.yaml -c review -
  confab ask bot.yaml --json --id order-17 "Where is my parcel?"
  confab ask bot.yaml -- -O2 or -O3?)");
  syntax.bot_file(arguments.bot_file);
  syntax.words("TEXT", arguments.words, "The message, or - to read it from stdin");
  syntax.address(arguments.address);
  syntax.id("--id", "MSG", arguments.id, "Answer once: the same id gets the same outcome again");
  syntax.flag("--json", arguments.json, "Write outcome lines instead of text");
}

void add_batch(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("batch", run_batch, "Answer the JSON lines of stdin",
                   R"(Each line is {"conversation", "text", "id"?, "user"?, "metadata"?}, and gets an outcome line
when its turn ends. Conversations run side by side, each in order. A bad line fails alone.

Examples:
  echo '{"conversation": "c1", "text": "Hello"}' | confab batch bot.yaml
  confab batch bot.yaml --jobs 8 < questions.jsonl > answers.jsonl)");
  syntax.bot_file(arguments.bot_file);
  syntax.count("-j,--jobs", arguments.jobs, 10'000, "The most conversations at once (default: 64)");
}

void add_resume(Commands& commands) {
  auto [syntax, arguments] = commands.add("resume", run_resume, "Finish every turn that a crash left open",
                                          R"(Writes an outcome line for each, and nothing if there is none.

Example:
  confab resume bot.yaml)");
  syntax.bot_file(arguments.bot_file);
}

void add_gateway(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("gateway", run_gateway, "Offer a file's models over a WebSocket that can resume",
                   R"(Clients connect to /v1/stream with one of the comma-separated keys in CONFAB_GATEWAY_KEYS.
Without keys it listens on loopback only. It keeps no history, and uses only the file's models.

Examples:
  confab gateway bot.yaml
  CONFAB_GATEWAY_KEYS=$KEY1,$KEY2 confab gateway bot.yaml --listen 0.0.0.0:8700)");
  gateway::Settings& settings = arguments.settings;
  syntax.bot_file(arguments.bot_file);
  syntax.listen(settings.address);
  syntax.duration("--abandon-after", settings.rules.abandon_after, "How long a turn outlives its client (default: 5m)");
  syntax.duration("--expire-after", settings.rules.expire_after, "How long an unused session is kept (default: 5m)");
  syntax.count("--max-sessions", settings.max_sessions, 100'000, "The most sessions for each key (default: 1024)");
  syntax.count("--max-connections", settings.max_connections, 100'000, "The most connections (default: 2048)");
}

void add_explain(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("explain", run_explain, "Tell why a turn went as it did",
                   R"(Shows the model and why it ran, what each plugin changed, how the window was filled, where the
cached prefix broke, retries, tokens and cost. Needs no API key.

Examples:
  confab explain bot.yaml
  confab explain bot.yaml -c holiday --turn 12 --json)");
  syntax.bot_file(arguments.bot_file);
  syntax.address(arguments.address);
  syntax.count("--turn", arguments.turn, 1'000'000'000'000, "The turn's number (default: the last)");
  syntax.flag("--json", arguments.json, "Write one JSON object");
}

void add_usage(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("usage", run_usage, "Sum tokens and cost by day, user and model",
                   R"(Reads the whole history, summaries and other side calls included. Needs no API key.

Examples:
  confab usage bot.yaml
  confab usage bot.yaml --user ana --json)");
  syntax.bot_file(arguments.bot_file);
  syntax.id("--user", "USER", arguments.user, "Only this person's");
  syntax.flag("--json", arguments.json, "Write JSON lines");
}

void add_tokens(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("tokens", run_tokens, "Count the tokens in a text",
                   R"(The count is exact if the model's `tokenizer` is o200k_base or cl100k_base. Needs no API key.

Examples:
  confab tokens bot.yaml How many tokens is this?
  confab tokens bot.yaml --model smart --json - < report.txt)");
  syntax.bot_file(arguments.bot_file);
  syntax.words("TEXT", arguments.words, "The text, or - to read it from stdin");
  syntax.text("--model", "NAME", arguments.model, "The entry under `models` (default: the bot's model)");
  syntax.flag("--json", arguments.json, "Write a JSON line");
}

void add_check(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("check", run_check, "Validate a bot and describe it",
                   R"(Reports every fault in the file at once. Calls no model and creates nothing.

Example:
  confab check bot.yaml)");
  syntax.bot_file(arguments.bot_file);
}

void add_init(Commands& commands) {
  auto [syntax, arguments] =
      commands.add("init", run_init, "Write a first bot",
                   R"(Uses OpenAI if OPENAI_API_KEY is set, else Anthropic if ANTHROPIC_API_KEY is, else OpenRouter
if OPENROUTER_API_KEY is, else a running Ollama (see OLLAMA_HOST), else llama.cpp on this
computer. Never overwrites a file.

Examples:
  confab init
  confab init support.yaml)");
  syntax.text("FILE", " ", arguments.file, "The file to create (default: bot.yaml)");
  syntax.flag("--dry-run", arguments.dry_run, "Only print the choice");
}

Task<int> run_history_action(Program& program, HistoryArguments arguments) {
  return run_history(program.environment, program.registry, std::move(arguments));
}

struct HistoryHelp {
  std::string summary;
  std::string conversation;
  std::string user;
  std::string details;
};

Declared<HistoryArguments> add_history_action(Commands& history, const std::string& name, HistoryAction action,
                                              const HistoryHelp& help) {
  Declared declared = history.add(name, run_history_action, help.summary, help.details);
  auto& [syntax, arguments] = declared;
  arguments.action = action;
  syntax.bot_file(arguments.bot_file);
  syntax.id("-c,--conversation", "ID", arguments.conversation, help.conversation);
  syntax.id("--user", "USER", arguments.user, help.user);
  syntax.flag("--json", arguments.json, "Write JSON lines");
  return declared;
}

void add_history(Commands& commands) {
  Commands history = commands.add_group("history", "Read, copy and erase conversations",
                                        R"(These need no API key. list, show and export work while the bot is running.

Examples:
  confab history list bot.yaml
  confab history delete --help)");
  const std::string one = "The conversation (default: default)";
  const std::string owner = "The conversation's owner (default: local)";
  const std::string only = "Only this conversation";
  const std::string person = "Only this person's; with -c, the owner (default: local)";

  add_history_action(history, "list", HistoryAction::list, {"List conversations", only, person, R"(Examples:
  confab history list bot.yaml
  confab history list bot.yaml --user ana --json)"});

  auto show = add_history_action(history, "show", HistoryAction::show,
                                 {"Print a conversation, oldest message first", one, owner, R"(Examples:
  confab history show bot.yaml -c holiday
  confab history show bot.yaml --json --all)"});
  show.syntax.flag("--all", show.arguments.all, "Add retracted messages and every other record");

  add_history_action(history, "export", HistoryAction::export_,
                     {"Write conversations and their state on stdout", only, person,
                      R"(`history import` restores an export exactly, in any store.

Examples:
  confab history export bot.yaml > backup.jsonl
  confab history export bot.yaml -c holiday | confab history import other.yaml -)"});

  auto import = add_history_action(
      history, "import", HistoryAction::import_,
      {"Read an export, or an OpenAI-style chat log", "Where the file's one conversation goes, or which to restore",
       owner, R"(Running it again adds nothing.

Examples:
  confab history import bot.yaml backup.jsonl
  confab history import bot.yaml -c old-chat messages.json)"});
  import.syntax.text("FILE", " ", import.arguments.file, "The file, or - for stdin")->required();
  import.syntax.flag("--append", import.arguments.append, "Add a chat log to a conversation that differs");

  auto fork = add_history_action(history, "fork", HistoryAction::fork,
                                 {"Copy a conversation, up to a closed turn", one, owner, R"(Examples:
  confab history fork bot.yaml -c holiday
  confab history fork bot.yaml -c holiday --turn 3 plan-b)"});
  fork.syntax.id("NEW_ID", " ", fork.arguments.new_id, "The copy's id (default: a generated one)");
  fork.syntax.count("--turn", fork.arguments.turn, 1'000'000'000'000, "The last turn to copy (default: the latest)");

  auto erase =
      add_history_action(history, "delete", HistoryAction::delete_,
                         {"Erase history for good", only, person, R"(It needs -c, --user, --older-than or --all.

Examples:
  confab history delete bot.yaml -c holiday
  confab history delete bot.yaml --older-than 90d --dry-run)"});
  erase.syntax.text("--older-than", "AGE", erase.arguments.older_than, "Only turns older than this, as in 90d or 12h");
  erase.syntax.flag("--all", erase.arguments.all, "All of this bot's history");
  erase.syntax.flag("--dry-run", erase.arguments.dry_run, "Tell what would be erased, and erase nothing");
}

/// Names the first argument that `command` did not understand, with the way out.
std::optional<std::string> explain_leftover(const CLI::App& command) {
  std::vector<std::string> leftovers = command.remaining();
  std::erase(leftovers, "--");
  if (leftovers.empty()) return std::nullopt;
  const std::string word = without_shield(leftovers.front());

  std::vector<std::string> known;
  if (word.starts_with('-') && word != "-") {
    if (word.find(' ') < word.find('=')) return fmt::format("`{}` reads as an option; put `--` before it", word);
    for (const CLI::Option* option : command.get_options()) {
      if (option->nonpositional()) known.push_back(option->get_name());
    }
    return fmt::format("unknown option `{}`; {}", word, advise(word.substr(0, word.find('=')), known));
  }
  for (const CLI::App* child : command.get_subcommands({})) known.push_back(child->get_name());
  if (known.empty() || !command.get_subcommands().empty()) return fmt::format("unexpected argument `{}`", word);
  return fmt::format("unknown command `{}`; {}", word, advise(word, known));
}

void report_misuse(const CLI::App& app, const CLI::ParseError& error) {
  const CLI::App* command = &app;
  std::string path = app.get_name();
  std::optional<std::string> fault = explain_leftover(app);
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += " " + command->get_name();
    if (!fault) fault = explain_leftover(*command);
  }
  if (!fault && !command->get_subcommands({}).empty()) return write_err(app.help());
  if (!fault && dynamic_cast<const CLI::ArgumentMismatch*>(&error) != nullptr) {
    const std::string_view message = error.what();
    if (message.ends_with(" missing")) fault = fmt::format("{} needs a value", message.substr(0, message.find(':')));
  }
  complain(fmt::format("{}\nSee `{} --help`.", fault.value_or(error.what()), path));
}

}  // namespace

Invocation parse_command_line(std::vector<std::string> arguments) {
  CLI::App app("Runs chat bots that are described in YAML, remember, and survive a crash.", "confab");
  app.group("Commands");
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.get_formatter()->label("Positionals", "Arguments");
  app.get_formatter()->column_width(26);
  app.set_help_flag("-h,--help", "Print this help");
  app.set_version_flag("--version", fmt::format("confab {}", version), "Print the version");
  app.footer(R"(Exit codes: 0 done, 1 a turn or operation failed, 2 bad usage or configuration.

Examples:
  confab init
  confab chat bot.yaml
  confab ask --help
)");

  Invocation invocation;
  Commands commands(app, invocation);
  for (const auto add : {add_chat, add_ask, add_batch, add_resume, add_history, add_explain, add_usage, add_gateway,
                         add_tokens, add_check, add_init})
    add(commands);

  std::ranges::for_each(arguments, raise_shield);
  std::ranges::reverse(arguments);
  try {
    app.parse(arguments);
    return invocation;
  } catch (const CLI::Success& request) {
    std::ostringstream answer;
    app.exit(request, answer);
    write_out(answer.str());
    return {.exit_code = exit_done};
  } catch (const CLI::ParseError& error) {
    report_misuse(app, error);
    return {.exit_code = exit_usage};
  }
}

}  // namespace confab::cli
