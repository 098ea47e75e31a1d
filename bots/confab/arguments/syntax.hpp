#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arguments/command_line.hpp"

// Only declared, since CLI11 takes long to compile.
namespace CLI {
class App;
}

namespace confab::server {
struct ListenAddress;
}

namespace confab::cli {

/// Declares one command's arguments. A name without a dash is a positional.
class Syntax {
 public:
  enum class Count : std::uint8_t { at_most_one, one, at_least_one, any };
  /// May throw an `Error`, whose message then reports bad usage.
  using Taker = std::function<void(const std::string&)>;

  Syntax(CLI::App& command, Invocation& invocation) : command_(command), invocation_(invocation) {}

  void value(const std::string& names, const std::string& placeholder, const std::string& help, const Taker& take,
             Count count = Count::at_most_one);

  template <class Target>
  void text(const std::string& names, const std::string& placeholder, Target& target, const std::string& help,
            Count count = Count::at_most_one) {
    value(names, placeholder, help, [&target](const std::string& given) { target = given; }, count);
  }

  template <class Target>
  void id(const std::string& names, const std::string& placeholder, Target& target, const std::string& help) {
    value(names, placeholder, help, [&target, names](const std::string& given) { target = checked_id(names, given); });
  }

  template <class Target>
  void count(const std::string& names, Target& target, std::uint64_t most, const std::string& help) {
    value(names, "N", help, [&target, names, most](const std::string& given) { target = number(names, given, most); });
  }

  void duration(const std::string& name, Duration& target, const std::string& help);
  void listen(server::ListenAddress& target);
  void words(const std::string& name, std::vector<std::string>& target, const std::string& help,
             Count count = Count::at_least_one);
  void flag(const std::string& names, bool& target, const std::string& help);
  void bot_file(std::filesystem::path& target);
  void bot_files(std::vector<std::filesystem::path>& target);
  void address(Address& target);
  void save_folder(std::optional<std::filesystem::path>& target);

 private:
  static std::string checked_id(const std::string& names, const std::string& given);
  static std::uint64_t number(const std::string& names, const std::string& given, std::uint64_t most);

  CLI::App& command_;
  Invocation& invocation_;
};

template <class Arguments>
struct Declared {
  Syntax syntax;
  Arguments& arguments;
};

/// Adds commands to the program or to a group of commands.
class Commands {
 public:
  Commands(CLI::App& parent, Invocation& invocation);

  /// If the command is chosen, `run` gets the arguments that the caller goes on to declare.
  template <class Arguments>
  Declared<Arguments> add(const std::string& name, Task<int> (*run)(Program&, Arguments), const std::string& summary,
                          const std::string& details) {
    const auto arguments = std::make_shared<Arguments>();
    return {
        add_command(name, summary, details, [run, arguments](Program& program) { return run(program, *arguments); }),
        *arguments};
  }

  Commands add_group(const std::string& name, const std::string& summary, const std::string& details);

 private:
  Syntax add_command(const std::string& name, const std::string& summary, const std::string& details,
                     std::function<Task<int>(Program&)> run);

  CLI::App& parent_;
  Invocation& invocation_;
};

void add_turn_commands(Commands& commands);
void add_server_commands(Commands& commands);
void add_history_commands(Commands& commands);
void add_report_commands(Commands& commands);
void add_case_commands(Commands& commands);
void add_setup_commands(Commands& commands);

}  // namespace confab::cli
