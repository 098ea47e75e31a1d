#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <confab/async.hpp>
#include <confab/processes.hpp>
#include <confab/text.hpp>
#include <memory>
#include <nlohmann/json.hpp>

#include "common/builtins.hpp"
#include "common/cut_secrets.hpp"
#include "common/declared_tool.hpp"
#include "common/program.hpp"

namespace confab {
namespace {

constexpr std::size_t most_output_bytes = std::size_t{16} << 20U;

/// Of each stream, in the message for a failure.
constexpr std::size_t shown_bytes = 2000;

/// The start and the end of a stream of any length.
class StreamEnds {
 public:
  void append(std::string_view bytes) {
    text_ += bytes;
    if (text_.size() > 3 * kept_bytes) text_.erase(kept_bytes, text_.size() - (2 * kept_bytes));
  }
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  /// Far more than is shown, so that a secret is still whole when it is looked for.
  static constexpr std::size_t kept_bytes = 32 * shown_bytes;

  std::string text_;
};

std::string describe_failure(const Process::Exit& exit, std::string errors, std::string output,
                             const Environment& environment) {
  std::string message = exit.signal != 0 ? fmt::format("the program was killed by signal {}", exit.signal)
                                         : fmt::format("the program exited with status {}", exit.status);
  const auto quote = [&](std::string_view name, std::string text) {
    text.erase(text.find_last_not_of(" \r\n") + 1);
    if (text.empty()) return;
    message += fmt::format("\n{}: {}", name, excerpt(environment.redact_content(std::move(text)), shown_bytes));
  };
  quote("stderr", std::move(errors));
  quote("stdout", std::move(output));
  return message;
}

/// The mark counts towards the limit where there is room, so that no later limit on results cuts it off.
std::string mark_as_cut(std::string output, std::size_t limit, std::size_t safe_bytes, const Environment& environment) {
  const std::string mark = fmt::format("\n[the output passed the limit of {} bytes, so the program was killed]", limit);
  const std::size_t room = std::min({limit, safe_bytes, most_output_bytes - mark.size()});
  return redacted_start(environment, std::move(output), room) + mark;
}

/// A program may stall within a secret. That began on the last line, unless it can have several.
std::size_t safe_bytes_of_stalled(std::string_view output, bool may_span_lines) {
  const std::size_t before_margin = output.size() - std::min(output.size(), secret_margin_bytes);
  const std::size_t line_end = output.rfind('\n');
  return may_span_lines || line_end == std::string_view::npos ? before_margin : std::max(before_margin, line_end + 1);
}

Task<> read_until(Process& process, std::size_t bytes, std::string& output) {
  while (output.size() < bytes) {
    const auto piece = co_await process.read();
    if (!piece) break;
    if (piece->stream != Process::Stream::standard_error) output += piece->bytes;
  }
}

/// With a `file_name`, the output is a file of that name.
Task<std::string> run_program(Program program, std::size_t max_output_bytes, std::string file_name,
                              ToolContext& context) {
  const bool is_given_lines = std::ranges::any_of(
      program.variables, [](const auto& variable) { return variable.second.find('\n') != std::string::npos; });
  program.variables["CONFAB_USER"] = context.user().name;
  if (!context.end_user().empty()) program.variables["CONFAB_END_USER"] = context.end_user();
  program.variables["CONFAB_CONVERSATION"] = context.conversation().conversation;
  program.variables["CONFAB_CALL_KEY"] = context.call_key();
  for (const auto& [name, value] : context.trace().fields()) program.variables[boost::to_upper_copy(name)] = value;

  Environment& environment = context.environment();
  const std::unique_ptr<Process> process = co_await environment.processes().start(std::move(program));
  // On one line and with its end, for scripts that `read` it.
  process->write(dump_json(parse_json(context.call().arguments)) + '\n');
  process->close_input();

  std::string output;
  StreamEnds errors;
  while (const auto piece = co_await process->read()) {
    if (piece->stream == Process::Stream::standard_error) {
      errors.append(piece->bytes);
      continue;
    }
    output += piece->bytes;
    if (output.size() <= max_output_bytes) continue;
    if (file_name.empty()) {
      // The last piece may have ended within a secret.
      const auto read_on = [&] { return read_until(*process, max_output_bytes + secret_margin_bytes, output); };
      const bool has_read_on = co_await within(environment, std::chrono::milliseconds(200), read_on);
      const std::size_t safe_bytes = has_read_on ? output.size() : safe_bytes_of_stalled(output, is_given_lines);
      co_return mark_as_cut(std::move(output), max_output_bytes, safe_bytes, environment);
    }
    throw Error(Errc::too_large,
                fmt::format("the file passed the limit of {} bytes, so the program was killed", max_output_bytes));
  }
  const Process::Exit exit = co_await process->wait();
  if (!exit.succeeded())
    throw Error(Errc::plugin_failed,
                describe_failure(exit, errors.text(), file_name.empty() ? output : "", environment));
  if (file_name.empty() || output.empty()) co_return output;
  context.attach({.name = file_name, .bytes = std::make_shared<const std::string>(std::move(output))});
  co_return fmt::format("[{} is attached]", file_name);
}

void create(PluginSetup& setup) {
  const Options& options = setup.options();
  Tool tool = declared_tool(options);

  Environment& environment = setup.environment();
  const Program program = describe_program(options, environment);
  setup.add_checkup({"tool " + tool.spec.name, [&environment, program]() -> Task<std::string> {
                       co_return fmt::format("{} is there; it was not run",
                                             environment.processes().find(program).string());
                     }});
  tool.run = [program, limit = static_cast<std::size_t>(options.integer("max_output_bytes")),
              file_name = options.has("file") ? options.text("file") : ""](ToolContext& context) {
    return run_program(program, limit, file_name, context);
  };
  setup.add_tool(std::move(tool));
}

}  // namespace

/// Adds the tool source `command`: a program that gets a call's arguments as JSON on stdin and prints the result.
///
/// Past `max_output_bytes` it is killed, and the result is the start of its output. Background children get half a
/// second after its exit to finish their output. Only a child that leaves the process group, as with `setsid`, lives
/// on.
void add_command_tools(Registry& registry) {
  registry.add_tool_source({
      .name = "command",
      .help = "Runs a program, with the call's arguments as JSON on its stdin. Its stdout is the result.",
      .options = declared_tool_options({
          Option::list_of(Option::text("run", "The program and its arguments, which no shell reads.")).required(),

          Option::text("file", "Makes its stdout a file of this name, such as chart.png."),
          Option::duration("timeout", "After this long the program is killed.").defaults_to("60s"),
          Option::integer("max_output_bytes", "A program that prints more than this is killed.")
              .between(1, most_output_bytes)
              .defaults_to(std::to_string(most_output_bytes)),
          env_option(),
      }),
      .create = create,
  });
}

}  // namespace confab
