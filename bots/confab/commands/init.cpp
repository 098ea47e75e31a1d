#include "commands/commands.hpp"

#include <fmt/format.h>

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/strings.hpp"
#include "commands/ollama.hpp"
#include "config/dot_env.hpp"
#include "config/variables.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "starter_bots.hpp"

namespace confab::cli {
namespace {

namespace fs = std::filesystem;

struct Starter {
  /// The line that `--dry-run` prints.
  std::string choice;
  std::string yaml;
  /// Completes "a bot that uses …".
  std::string uses;
  bool needs_server = false;
};

/// Replaces what stands between `opening` and the next `closing`.
void fill(std::string& yaml, std::string_view opening, char closing, std::string_view value) {
  const std::size_t found = yaml.find(opening);
  if (found == std::string::npos) throw Error(Errc::internal, fmt::format("a starter bot lacks `{}`", opening));
  const std::size_t start = found + opening.size();
  yaml.replace(start, yaml.find(closing, start) - start, value);
}

Task<Starter> choose_starter(Environment& environment, DotEnv beside) {
  const auto value_of = [&](std::string_view name) {
    return fill_variables(fmt::format("${{{}}}", name), environment, beside).text;
  };
  const auto is_set = [&](std::string_view name) { return !is_blank(value_of(name)); };
  if (is_set("OPENAI_API_KEY")) {
    co_return Starter{"openai", std::string(starter_bots::openai), "OpenAI, since OPENAI_API_KEY is set"};
  }
  if (is_set("ANTHROPIC_API_KEY")) {
    co_return Starter{"anthropic", std::string(starter_bots::anthropic), "Anthropic, since ANTHROPIC_API_KEY is set"};
  }
  if (is_set("OPENROUTER_API_KEY")) {
    co_return Starter{"openrouter", std::string(starter_bots::openrouter),
                      "OpenRouter, since OPENROUTER_API_KEY is set"};
  }
  Ollama given{.url = value_of(ollama_url_variable), .model = value_of("OLLAMA_MODEL")};
  if (given.url.empty() && is_set("OLLAMA_HOST")) given.url = ollama_url(value_of("OLLAMA_HOST"));
  const std::optional<Ollama> ollama = co_await find_ollama(environment, given);
  if (ollama) {
    std::string yaml(starter_bots::ollama);
    fill(yaml, "${OLLAMA_MODEL:-", '}', ollama->model);
    // An address with a password in it stays in the environment.
    if (is_inert(ollama->url)) fill(yaml, fmt::format("${{{}:-", ollama_url_variable), '}', ollama->url);
    co_return Starter{"ollama " + ollama->model, yaml, fmt::format("{} on your Ollama", ollama->model)};
  }
  if (is_set("CONFAB_LOCAL_URL"))
    co_return Starter{"local", std::string(starter_bots::local), "the model server at CONFAB_LOCAL_URL"};
  co_return Starter{"local", std::string(starter_bots::local), "a model on this computer", true};
}

/// A history is kept under its bot's name, and most files are called bot.yaml.
std::string distinct_name(Environment& environment, const fs::path& file) {
  const std::string stem = file.stem().string();
  const bool usable = is_plain_name(stem, 40) && stem.front() != '-';
  return fmt::format("{}-{:08x}", usable ? stem : "bot", static_cast<std::uint32_t>(environment.random()));
}

void create_file(const fs::path& file, std::string_view content) {
  const auto cannot_write = [&](int number) {
    return Error(Errc::invalid_input,
                 fmt::format("cannot write {}: {}", file.string(), std::generic_category().message(number)));
  };
  std::FILE* stream = std::fopen(file.c_str(), "wxe");
  if (stream == nullptr && errno == EEXIST) {
    throw Error(Errc::already_exists,
                fmt::format("{} already exists; name another file, as in `confab init other.yaml`", file.string()));
  }
  if (stream == nullptr) throw cannot_write(errno);
  const bool written = std::fwrite(content.data(), 1, content.size(), stream) == content.size();
  if (std::fclose(stream) != 0 || !written) {
    const int fault = errno;
    std::error_code ignored;
    fs::remove(file, ignored);
    throw cannot_write(fault);
  }
}

std::string next_steps(const Starter& starter, const std::string& file) {
  if (!starter.needs_server) return fmt::format("Talk to it with:  confab chat {}\n", file);
  return fmt::format(
      "It needs a model server, as no OPENAI_API_KEY, ANTHROPIC_API_KEY, OPENROUTER_API_KEY or Ollama\n"
      "was found. Either:\n"
      "  scripts/run {0}\n"
      "      in confab's source folder: fetches a small model, starts llama.cpp and opens the chat\n"
      "  llama-server --model MODEL.gguf --port 8080 --ctx-size 8192 --jinja\n"
      "      and then: confab chat {0}\n",
      file);
}

}  // namespace

Task<int> run_init(Program& program, InitArguments arguments) {
  const DotEnv beside = read_dot_env(arguments.file, program.environment);
  if (!beside.fault.empty()) program.environment.log(LogLevel::warning, beside.fault);
  Starter starter = co_await choose_starter(program.environment, beside);
  if (arguments.dry_run) {
    write_out(starter.choice + "\n");
    co_return exit_done;
  }

  const std::string name = distinct_name(program.environment, arguments.file);
  fill(starter.yaml, "\nname: ", '\n', name + "  # the history is kept under this name");
  create_file(arguments.file, starter.yaml);
  const std::string file = arguments.file.string();
  write_out(printable(fmt::format("Wrote {}, a bot that uses {}.\n{}", file, starter.uses, next_steps(starter, file))));
  co_return exit_done;
}

}  // namespace confab::cli
