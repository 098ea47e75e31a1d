#include "arguments/command_line.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <sstream>

#include "arguments/syntax.hpp"
#include "base/time.hpp"
#include "console/output.hpp"
#include "io/server/listener.hpp"
#include "program/faults.hpp"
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

std::string last_of(const std::string& names) { return names.substr(names.rfind(',') + 1); }

void add_verbose_flag(CLI::App& command, Invocation& invocation) {
  command.add_flag_callback(
      "-v,--verbose", [&invocation] { invocation.verbose = true; }, "Log debug messages on stderr");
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

void Syntax::value(const std::string& names, const std::string& placeholder, const std::string& help, const Taker& take,
                   Count count) {
  const auto convert = [take, names, count](const CLI::results_t& values) {
    if (names.starts_with('-') && values.size() > 1 && count != Count::any) {
      throw CLI::ValidationError(last_of(names) + " is given more than once; keep one");
    }
    try {
      for (const std::string& each : values) take(without_shield(each));
    } catch (const Error& error) {
      throw CLI::ValidationError(error.what());
    }
    return true;
  };
  CLI::Option* option =
      command_.add_option(names, CLI::callback_t(convert), help)->option_text(placeholder)->take_all();
  if (count == Count::at_least_one || (count == Count::any && !names.starts_with('-')))
    option->expected(1, -1)->allow_extra_args();
  if (count == Count::one || count == Count::at_least_one) option->required();
}

void Syntax::duration(const std::string& name, Duration& target, const std::string& help) {
  value(name, "TIME", help, [&target, name](const std::string& given) {
    const std::optional<Duration> time = parse_duration(given);
    if (!time || *time <= Duration::zero() || *time > std::chrono::days(30)) {
      throw CLI::ValidationError(
          fmt::format("{} must be a time from 1ms to 30d, as in 90s or 5m, not `{}`", name, given));
    }
    target = *time;
  });
}

void Syntax::listen(server::ListenAddress& target) {
  const std::string help = fmt::format("Where to listen (default: {}); port 0 picks one", target.authority());
  value("--listen", "HOST:PORT", help, [&target](const std::string& given) {
    try {
      target = server::ListenAddress::parse(given);
    } catch (const Error& error) {
      throw CLI::ValidationError(fmt::format("--listen: {}", error.what()));
    }
  });
}

void Syntax::words(const std::string& name, std::vector<std::string>& target, const std::string& help, Count count) {
  value(name, " ", help, [&target](const std::string& word) { target.push_back(word); }, count);
}

void Syntax::flag(const std::string& names, bool& target, const std::string& help) {
  command_.add_flag(names, target, help);
}

void Syntax::bot_file(std::filesystem::path& target) {
  const auto take = [&target, &all = invocation_.bot_files](const std::string& file) {
    target = all.emplace_back(file);
  };
  value("BOT", " ", "The bot's YAML file", take, Count::one);
}

void Syntax::bot_files(std::vector<std::filesystem::path>& target) {
  const auto take = [&target, &all = invocation_.bot_files](const std::string& file) {
    target.push_back(all.emplace_back(file));
  };
  value("BOT", " ", "The bots' YAML files", take, Count::at_least_one);
}

void Syntax::address(Address& target) {
  id("-c,--conversation", "ID", target.conversation, "The conversation (default: default)");
  id("--user", "USER", target.owner, "The conversation's owner (default: local)");
}

void Syntax::save_folder(std::optional<std::filesystem::path>& target) {
  text("--save-to", "FOLDER", target, "Where the files that the bot sends go (default: confab-files)");
}

std::string Syntax::checked_id(const std::string& names, const std::string& given) {
  if (const auto fault = fault_in_id(given)) throw CLI::ValidationError(last_of(names) + " " + *fault);
  return given;
}

std::uint64_t Syntax::number(const std::string& names, const std::string& given, std::uint64_t most) {
  std::uint64_t number = 0;
  const char* end = given.data() + given.size();
  if (std::from_chars(given.data(), end, number).ptr != end || number < 1 || number > most) {
    throw CLI::ValidationError(
        fmt::format("{} must be a whole number from 1 to {}, not `{}`", last_of(names), most, given));
  }
  return number;
}

Commands::Commands(CLI::App& parent, Invocation& invocation) : parent_(parent), invocation_(invocation) {
  parent_.require_subcommand(1);
  add_verbose_flag(parent_, invocation_);
}

Commands Commands::add_group(const std::string& name, const std::string& summary, const std::string& details) {
  return {*parent_.add_subcommand(name, summary)->footer(details + "\n"), invocation_};
}

Syntax Commands::add_command(const std::string& name, const std::string& summary, const std::string& details,
                             std::function<Task<int>(Program&)> run) {
  CLI::App& command = *parent_.add_subcommand(name, summary)->footer(details + "\n");
  add_verbose_flag(command, invocation_);
  command.callback([&invocation = invocation_, run = std::move(run)] { invocation.run = run; });
  return {command, invocation_};
}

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
  for (const auto add : {add_turn_commands, add_server_commands, add_history_commands, add_report_commands,
                         add_case_commands, add_setup_commands})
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
