#include "common/program.hpp"

#include <algorithm>
#include <cctype>

namespace confab {
namespace {

bool is_word_character(unsigned char c) { return std::isalnum(c) != 0 || c == '_'; }

}  // namespace

Option env_option() {
  return Option::map_of(Option::text("env", "Environment variables, beside PATH, HOME and LANG."));
}

Program describe_program(const Options& options, const Environment& environment) {
  Program program{.arguments = options.texts("run"), .folder = options.folder()};
  if (program.arguments.front().empty()) options.refuse("run", "the first item of `run` is empty; name the program");
  program.variables["PATH"] = environment.variable("PATH").value_or("/usr/local/bin:/usr/bin:/bin");
  program.variables["LANG"] = environment.variable("LANG").value_or("C.UTF-8");
  if (const auto home = environment.variable("HOME")) program.variables["HOME"] = *home;
  for (const auto& [name, value] : options.map("env")) {
    if (name.empty() || !std::ranges::all_of(name, is_word_character)) {
      options.refuse("env", "a name under `env` may hold only letters, digits and `_`; write each as `NAME: value`");
    }
    program.variables[name] = value.text();
  }
  return program;
}

}  // namespace confab
