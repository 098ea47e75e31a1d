#pragma once

#include <confab/plugin.hpp>
#include <memory>
#include <set>

#include "logins.hpp"
#include "pool.hpp"

namespace confab::mcp {

/// One entry's tools: those that the server lists without a login are the bot's, and the others a turn's.
class Source {
 public:
  /// `open` reaches the server without a login. `logins` is null if there can be none.
  Source(Environment& environment, Options options, std::unique_ptr<Pool> open, std::unique_ptr<Logins> logins)
      : environment_(environment), options_(std::move(options)), open_(std::move(open)), logins_(std::move(logins)) {}

  /// These three are a `ToolFinder`, a `TurnToolFinder` and a `Checkup`.
  Task<std::optional<std::vector<Tool>>> bots_tools();
  Task<std::vector<Tool>> turns_tools(TurnContext& context);
  Task<std::string> try_out();
  Task<> close();

 private:
  [[nodiscard]] bool shares_a_login() const { return logins_ && !logins_->settings().sharer.empty(); }
  std::vector<Tool> offered_tools(const std::map<std::string, Json>& listed);
  /// Stands in for the server's tools, so that the model can tell its user what to do.
  Tool login_tool(const std::optional<std::string>& person, std::string_view why);
  Task<std::string> call(ToolContext& context, std::string tool);
  Task<std::string> try_pool(Pool& pool);

  Environment& environment_;
  Options options_;
  std::unique_ptr<Pool> open_;
  std::unique_ptr<Logins> logins_;
  std::set<std::string> logged_advice_;
};

}  // namespace confab::mcp
