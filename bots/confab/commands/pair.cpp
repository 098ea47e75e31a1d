#include "commands/pair.hpp"

#include "base/strings.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "log/conversations/pairings.hpp"

namespace confab::cli {

Task<int> run_pair(Program& program, PairArguments arguments) {
  if (arguments.code_or_id && arguments.revoked) {
    complain("give either a code or --revoke");
    co_return exit_usage;
  }
  const Config config = load_config(arguments.bot_file, program.registry, program.environment, ConfigUse::history);
  if (config.store->name == "memory") {
    complain("a memory store is out of this command's reach; send /pair to the bot as an administrator");
    co_return exit_usage;
  }
  const Access access = arguments.code_or_id || arguments.revoked ? Access::write : Access::read;
  co_await with_store(program.environment, config, access, [&](Store& store) -> Task<> {
    const Pairings pairings(program.environment, store, config.name);
    std::string words;
    if (arguments.code_or_id) words = co_await pairings.admit(std::string(trimmed(*arguments.code_or_id)));
    if (arguments.revoked) words = co_await pairings.revoke(*arguments.revoked);
    if (access == Access::read) words = co_await pairings.list();
    write_out(printable(words) + '\n');
  });
  co_return exit_done;
}

}  // namespace confab::cli
