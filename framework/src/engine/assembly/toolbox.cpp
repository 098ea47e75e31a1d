#include "engine/assembly/toolbox.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/strings.hpp"
#include "models/schema/schema.hpp"

namespace confab {

ToolSpec checked_tool_spec(ToolSpec spec) {
  if (!is_plain_name(spec.name, 64)) {
    throw Error(Errc::invalid_config,
                fmt::format("`{}` cannot name a tool; use 1 to 64 letters, digits, _ and -", spec.name));
  }
  const Json schema = parse_json(spec.parameters);
  if (!schema.is_object()) {
    throw Error(Errc::invalid_config, fmt::format("the parameters of `{}` must be a JSON Schema object", spec.name));
  }
  return {spec.name, valid_utf8(std::move(spec.description)), dump_json(schema)};
}

void Toolbox::add(const ReadyPlugin& plugin, Tool tool) {
  list(plugin, std::move(tool));
  ++added_;
}

void Toolbox::list(const ReadyPlugin& plugin, Tool tool) {
  tool.spec = checked_tool_spec(std::move(tool.spec));
  if (find_own(tool.spec.name)) {
    throw Error(Errc::invalid_config, fmt::format("there is a tool named `{}` already; rename one", tool.spec.name));
  }
  Json schema = parse_json(tool.spec.parameters);
  const auto ready = std::make_shared<const ReadyTool>(ReadyTool{&plugin, std::move(tool), std::move(schema)});
  tools_.push_back(ready);
  specs_.emplace_back(ready, &ready->value.spec);
}

void Toolbox::list_found(Environment& environment) {
  tools_.resize(added_);
  specs_.resize(added_);
  for (const Finder& finder : finders_) {
    for (const Tool& tool : finder.found) {
      try {
        list(*finder.plugin, tool);
        warn_of_schema_flaw(environment, tool.spec.name, tools_.back()->schema);
      } catch (const Error& error) {
        environment.log(LogLevel::warning,
                        fmt::format("a tool of {} is left out: {}", finder.plugin->name, error.what()));
      }
    }
  }
}

Task<> Toolbox::refresh(Environment& environment, Supervisor& supervisor, StopSource* stop) {
  if (finders_.empty()) co_return;
  TaskGroup asking(environment);
  for (Finder& finder : finders_) {
    const auto ask = [this, &finder, &environment]() -> Task<> {
      try {
        std::optional<std::vector<Tool>> found = co_await finder.find();
        if (!found) co_return;
        finder.found = std::move(*found);
        list_found(environment);
      } catch (...) {
        const Error error = Error::from(std::current_exception());
        if (error.code() == Errc::cancelled) co_return;
        environment.log(LogLevel::warning,
                        fmt::format("{} cannot list its tools: {}", finder.plugin->name, error.what()));
      }
    };
    asking.start_now(
        [&supervisor, ask, stop]() -> Task<> { co_await supervisor.run(ask, std::chrono::minutes(2), stop); });
  }
  co_await asking.join();
}

void Toolbox::replace_finders(const std::function<ToolFinder(const std::string&, ToolFinder)>& replace) {
  for (Finder& finder : finders_) finder.find = replace(finder.plugin->name, std::move(finder.find));
  std::erase_if(finders_, [](const Finder& finder) { return !finder.find; });
}

void Toolbox::add_builtin(BuiltinTool builtin) {
  ReadyTool ready{&confab_, std::move(builtin.tool), {}};
  ready.value.spec = checked_tool_spec(std::move(ready.value.spec));
  ready.schema = parse_json(ready.value.spec.parameters);
  ReadyTool renamed = ready;
  renamed.value.spec.name.insert(0, "confab_");
  builtins_.push_back(
      {{std::make_shared<const ReadyTool>(std::move(ready)), std::make_shared<const ReadyTool>(std::move(renamed))},
       std::move(builtin.is_wanted)});
}

void Toolbox::offer(std::string_view name, Request& view) const {
  if (!name_in(view, name).empty()) return;
  for (const Builtin& builtin : builtins_) {
    if (builtin.tools.front()->value.spec.name != name) continue;
    for (const auto& tool : builtin.tools) {
      const ToolSpec& spec = tool->value.spec;
      if (find_own(spec.name) || std::ranges::count(view.tools, spec.name, &ToolSpec::name) > 0) continue;
      view.tools.emplace_back(tool, &spec);
      return;
    }
  }
}

void Toolbox::offer_wanted(Request& view) const {
  for (const Builtin& builtin : builtins_) {
    if (builtin.is_wanted(view)) offer(builtin.tools.front()->value.spec.name, view);
  }
}

std::string Toolbox::name_in(const Request& view, std::string_view name) const {
  for (const Builtin& builtin : builtins_) {
    if (builtin.tools.front()->value.spec.name != name) continue;
    for (const auto& tool : builtin.tools) {
      // A hook that edits the tools leaves copies of them.
      const ToolSpec& spec = tool->value.spec;
      const auto is_it = [&spec](const auto& one) {
        return one->name == spec.name && one->description == spec.description;
      };
      if (std::ranges::any_of(view.tools, is_it)) return spec.name;
    }
  }
  return {};
}

std::shared_ptr<const ReadyTool> Toolbox::find(std::string_view name) const {
  if (std::shared_ptr<const ReadyTool> own = find_own(name)) return own;
  for (const Builtin& builtin : builtins_) {
    for (const auto& tool : builtin.tools) {
      if (tool->value.spec.name == name) return tool;
    }
  }
  return nullptr;
}

std::shared_ptr<const ReadyTool> Toolbox::find_own(std::string_view name) const {
  const auto found = std::ranges::find_if(tools_, [name](const auto& tool) { return tool->value.spec.name == name; });
  return found == tools_.end() ? nullptr : *found;
}

}  // namespace confab
