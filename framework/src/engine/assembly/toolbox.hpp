#pragma once

#include <array>
#include <confab/plugin.hpp>
#include <functional>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "base/async.hpp"

namespace confab {

/// An entry under `plugins`, `tools` or `channels`, or the built-in commands.
struct ReadyPlugin {
  std::string name;
  /// Its place in `ReadyModel::cut_limits`.
  std::size_t index = 0;
  /// Of its `Documents`.
  std::vector<Scope> collections;
};

struct ReadyTool {
  const ReadyPlugin* plugin;
  Tool value;
  Json schema;
};

/// One of confab's own tools, which a request offers only while its view calls for it.
struct BuiltinTool {
  Tool tool;
  /// It is asked only of a view that has an image or another file.
  std::function<bool(const Request& view)> is_wanted;
};

/// A bot's tools: those that plugins added, then those that their finders last gave.
class Toolbox {
 public:
  /// Throws `invalid_config` for a name that is taken, and for what no provider would take.
  void add(const ReadyPlugin& plugin, Tool tool);
  void add_finder(const ReadyPlugin& plugin, ToolFinder find) { finders_.push_back({&plugin, std::move(find), {}}); }
  [[nodiscard]] bool has_finders() const { return !finders_.empty(); }
  /// For a rehearsal: puts what `replace` gives in each finder's place, and drops those for which that is empty.
  void replace_finders(const std::function<ToolFinder(const std::string& plugin, ToolFinder)>& replace);
  void add_builtin(BuiltinTool builtin);
  /// Asks the finders, side by side. Their failures are logged.
  Task<> refresh(Environment& environment, Supervisor& supervisor, StopSource* stop);

  /// Adds the built-in tool `name` to `view`, unless it is there. If a tool of the bot's or of the caller's has that
  /// name, it goes as `confab_NAME`.
  void offer(std::string_view name, Request& view) const;
  /// Likewise, for each that the view calls for.
  void offer_wanted(Request& view) const;
  /// What `view` calls the built-in tool `name`; empty if it does not offer it.
  [[nodiscard]] std::string name_in(const Request& view, std::string_view name) const;

  /// Null for an unknown name. It finds the built-in tools too, whereas `specs` lacks them.
  [[nodiscard]] std::shared_ptr<const ReadyTool> find(std::string_view name) const;
  [[nodiscard]] const std::vector<std::shared_ptr<const ToolSpec>>& specs() const { return specs_; }

  /// For a rehearsal: if set, it runs in place of every tool.
  std::function<Task<std::string>(ToolContext&, const std::string& plugin, const Tool&)> stand_in;

 private:
  struct Finder {
    const ReadyPlugin* plugin;
    ToolFinder find;
    std::vector<Tool> found;
  };

  struct Builtin {
    /// Under its name, and under the one that stands in for it.
    std::array<std::shared_ptr<const ReadyTool>, 2> tools;
    std::function<bool(const Request&)> is_wanted;
  };

  [[nodiscard]] std::shared_ptr<const ReadyTool> find_own(std::string_view name) const;
  void list(const ReadyPlugin& plugin, Tool tool);
  void list_found(Environment& environment);

  const ReadyPlugin confab_{"confab"};
  std::vector<Builtin> builtins_;
  std::vector<Finder> finders_;
  std::vector<std::shared_ptr<const ReadyTool>> tools_;
  std::vector<std::shared_ptr<const ToolSpec>> specs_;
  std::size_t added_ = 0;
};

/// `spec` with valid text and a compact schema. Throws `invalid_config` for what no provider would take.
ToolSpec checked_tool_spec(ToolSpec spec);

}  // namespace confab
