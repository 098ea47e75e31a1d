#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <clocale>
#include <confab/error.hpp>
#include <confab/registry.hpp>
#include <cstdlib>
#include <exception>
#include <string_view>

#include "arguments/command_line.hpp"
#include "commands/ollama.hpp"
#include "config/builtins.hpp"
#include "config/dot_env.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "io/system/system_environment.hpp"
#include "program/log.hpp"
#include "program/program.hpp"

namespace confab::cli {
namespace {

/// The usual soft limit of 1,024 is less than many conversations need for their connections and tools.
void allow_more_open_files() {
  constexpr rlim_t plenty = 65536;
  rlimit files{};
  if (::getrlimit(RLIMIT_NOFILE, &files) != 0) return;
  files.rlim_cur = std::max(files.rlim_cur, std::min(files.rlim_max, plenty));
  ::setrlimit(RLIMIT_NOFILE, &files);
}

// NOLINTBEGIN(concurrency-mt-unsafe): these run before any thread starts.
void prepare_process() {
  prepare_standard_streams();
  allow_more_open_files();
  // All text is UTF-8, whatever the user's locale says; line editing and character widths follow this setting.
  std::setlocale(LC_CTYPE, "C.UTF-8");
  // Worker threads allocate little, and a heap of their own for each would only hold on to memory.
  mallopt(M_ARENA_MAX, 1);
}

/// These are the whole process's, so the first `.env` that has one gives it.
void adopt_own_variables(const std::vector<std::filesystem::path>& bot_files) {
  SystemEnvironment environment(nullptr);
  for (const std::filesystem::path& file : bot_files) {
    const DotEnv beside = read_dot_env(file, environment);
    for (const std::string name :
         {"CONFAB_API_KEYS", "CONFAB_GATEWAY_KEYS", "CONFAB_LOG", "OLLAMA_HOST", "HTTPS_PROXY", "NO_PROXY"}) {
      const std::string lower = boost::algorithm::to_lower_copy(name);
      if (environment.variable(name) || environment.variable(lower)) continue;
      const auto found = beside.values.find(beside.values.contains(name) ? name : lower);
      if (found != beside.values.end()) ::setenv(name.c_str(), found->second.c_str(), 0);
    }
  }
}

bool debug_is_asked_for() {
  const char* level = std::getenv("CONFAB_LOG");
  return level != nullptr && std::string_view(level) == "debug";
}
// NOLINTEND(concurrency-mt-unsafe)

Task<> run_command(const Invocation& invocation, Program& program, int& exit_code) {
  exit_code = co_await invocation.run(program);
}

int run(const Invocation& invocation) {
  adopt_own_variables(invocation.bot_files);
  derive_ollama_url();
  Log log(invocation.verbose || debug_is_asked_for());
  SystemEnvironment environment([&log](LogLevel level, const std::string& message) { log.write(level, message); });
  Registry registry;
  add_builtins(registry);

  Program program{environment, registry, log};
  try {
    int exit_code = exit_failed;
    environment.run(run_command(invocation, program, exit_code));
    return exit_code;
  } catch (...) {
    const Error error = Error::from(std::current_exception());
    throw error.with_message(environment.redact(error.what()));
  }
}

int report(const Error& error) {
  if (error.code() != Errc::invalid_config) {
    complain(error.what());
    return exit_failed;
  }
  // Each line begins `file:line:column:`, which editors understand only without a prefix.
  write_err(printable(error.what()) + "\n");
  return exit_usage;
}

}  // namespace
}  // namespace confab::cli

int main(int argc, char** argv) {
  using namespace confab::cli;
  try {
    prepare_process();
    const Invocation invocation = parse_command_line({argv + 1, argv + argc});
    return invocation.run ? run(invocation) : invocation.exit_code;
  } catch (...) {
    return report(confab::Error::from(std::current_exception()));
  }
}
