#pragma once

#include <confab/plugin.hpp>
#include <confab/provider.hpp>
#include <confab/store.hpp>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace confab {

/// What an entry under `plugins`, `tools` or `channels` can name.
struct PluginType {
  std::string name;
  std::string help;
  std::vector<Option> options;
  /// Runs after the listed plugins, unless the file lists it or turns it off.
  bool on_by_default = false;
  /// Must not block or start anything: `check` calls it too.
  std::function<void(PluginSetup&)> create;
  /// Its `after_receive` never changes a reply's text. Channels do not stream past a hook that may.
  bool keeps_reply_text = false;
};

/// What a model's `provider` can name. Its options stand beside the keys that every model has.
struct ProviderType {
  std::string name;
  std::string help;
  std::vector<Option> options;
  /// Its providers answer `look_up_limits`, so a model needs no `max_context`.
  bool finds_limits = false;
  /// Must not block or connect: `check` calls it too. The model outlives the provider, and its limits may change.
  std::function<std::unique_ptr<Provider>(Environment&, const Model&, const Options&)> create;
};

struct StoreSetup {
  Environment& environment;
  Options options;
  /// Where to keep files if the options name no place.
  std::filesystem::path default_folder;
  Access access = Access::write;
  /// Where other processes reach this one, or empty. See `Store::holder`.
  std::string node_url;
};

/// What `store.type` can name.
struct StoreType {
  std::string name;
  std::string help;
  std::vector<Option> options;
  /// Serves a bot whose file names no store.
  bool is_default = false;
  /// Where the history is, for people. Opens nothing.
  std::function<std::string(const StoreSetup&)> locate;
  std::function<Task<std::unique_ptr<Store>>(StoreSetup)> open;
};

/// The names that a bot's file can use. It must outlive the bots made from it. Adding a name twice throws.
class Registry {
 public:
  void add_plugin(PluginType type);
  /// Like a plugin, but listed under `tools`, as often as the file likes.
  void add_tool_source(PluginType type);
  /// Like a plugin, but listed under `channels`.
  void add_channel(PluginType type);
  /// A plugin that every bot has, and whose options are keys at the top of the file.
  void add_section(PluginType type);
  void add_provider(ProviderType type);
  void add_store(StoreType type);

  [[nodiscard]] const std::deque<PluginType>& plugins() const { return plugins_; }
  [[nodiscard]] const std::deque<PluginType>& tool_sources() const { return tool_sources_; }
  [[nodiscard]] const std::deque<PluginType>& channels() const { return channels_; }
  [[nodiscard]] const std::deque<PluginType>& sections() const { return sections_; }
  [[nodiscard]] const std::deque<ProviderType>& providers() const { return providers_; }
  [[nodiscard]] const std::deque<StoreType>& stores() const { return stores_; }

 private:
  std::deque<PluginType> plugins_;
  std::deque<PluginType> tool_sources_;
  std::deque<PluginType> channels_;
  std::deque<PluginType> sections_;
  std::deque<ProviderType> providers_;
  std::deque<StoreType> stores_;
};

}  // namespace confab
