#include "config/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "config/description.hpp"
#include "config/file_description.hpp"
#include "config/known_models.hpp"
#include "config/loading.hpp"
#include "config/output.hpp"
#include "config/source_text.hpp"
#include "config/stand_in_variables.hpp"
#include "config/text_checks.hpp"
#include "config/validator.hpp"
#include "config/variables.hpp"
#include "config/visitors.hpp"
#include "config/yaml_tree.hpp"
#include "tokenizer/tokenizer.hpp"

namespace confab {
namespace {

namespace fs = std::filesystem;
using Origin = Value::Origin;

constexpr std::int64_t most_default_output = 4096;
/// Reasoning counts as output.
constexpr std::int64_t most_default_output_with_reasoning = 32768;
constexpr std::size_t max_folder_name = 100;

template <class Types>
const typename Types::value_type* find_type(const Types& types, std::string_view name) {
  const auto found = std::ranges::find(types, name, &Types::value_type::name);
  return found == types.end() ? nullptr : &*found;
}

std::vector<PluginConfig> entries_in(const Value& list, const std::deque<PluginType>& types) {
  std::vector<PluginConfig> entries;
  for (const auto& entry : list.children) {
    const auto& [name, value] = entry.second->children.front();
    if (value->origin != Origin::absent) entries.push_back({find_type(types, name), Options(value)});
  }
  return entries;
}

/// A limit among a request's own fields replaces `max_output` on the wire, so the window must leave room for it too.
std::int64_t output_limit_in(const Json& fields) {
  for (const char* key : {"max_tokens", "max_completion_tokens", "max_output_tokens"}) {
    if (fields.contains(key) && fields[key].is_number_integer()) return fields[key].get<std::int64_t>();
  }
  return 0;
}

/// One path component. A name that had to be changed gets a digest, so that two bots never share a folder.
std::string folder_name(const std::string& name) {
  std::string safe(shorten(name, max_folder_name));
  std::ranges::replace_if(safe, [](unsigned char byte) { return byte < ' ' || byte == '/' || byte == 0x7F; }, '_');
  if (safe.starts_with('.')) safe.front() = '_';
  return safe == name ? safe : fmt::format("{}-{}", safe, digest(name, 12));
}

/// Empty if the environment names no home.
fs::path default_store_folder(const std::string& name, const Environment& environment) {
  fs::path data = environment.variable("XDG_DATA_HOME").value_or("");
  if (!data.is_absolute()) {
    const fs::path home = environment.variable("HOME").value_or("");
    if (!home.is_absolute()) return {};
    data = home / ".local" / "share";
  }
  return data / "confab" / folder_name(name);
}

bool lacks_variable(const YamlNode& node, Environment& environment, const DotEnv& file) {
  return !fill_variables(node.text, environment, file).unset.empty() ||
         std::ranges::any_of(node.entries,
                             [&](const auto& entry) { return lacks_variable(*entry.value, environment, file); });
}

/// One try at a file. It checks what no single key's description can, and copes with values that are absent because
/// they were wrong, so that every fault is found in one pass.
class Reading {
 public:
  Reading(const fs::path& file, const Registry& registry, Environment& environment, ConfigUse use)
      : file_(file),
        registry_(&registry),
        environment_(environment),
        use_(use == ConfigUse::rehearsal ? ConfigUse::run : use),
        is_rehearsal_(use == ConfigUse::rehearsal) {}

  void read(std::string_view yaml, std::size_t tab_width) {
    const auto source = SourceText::clean(yaml, tab_width, faults);
    if (!source) return;
    had_tabs = source->had_tabs();
    const auto root = parse_yaml(*source, faults);
    if (!root) return;
    if (root->kind != YamlNode::Kind::mapping) {
      return faults.add(root->position,
                        "a bot's file must be `key: value` lines, with at least `models`; "
                        "`confab init` writes one");
    }
    parsed = true;
    const auto needs_variables = [this](std::string_view key) {
      // A rehearsal lets no visitor in, but keeps to their tools and budget.
      if (is_rehearsal_ && key.starts_with("visitors")) return key != "visitors" && !key.ends_with("secret");
      if (is_rehearsal_)
        return !key.starts_with("store") && !key.starts_with("channels") && !key.starts_with("tracing");
      if (use_ == ConfigUse::tokens) return key == "model" || key == "models.tokenizer";
      if (wants_models_only()) return key == "model" || key == "models";
      return use_ == ConfigUse::run || key == "name" || key == "store" ||
             (key.starts_with("users.") && key != "users.timezone");
    };
    ConfigFile place{file_, fs::absolute(file_).parent_path()};
    const YamlNode::Entry* name = root->find("name");
    std::error_code no_file;
    // An embedded bot's text may come from no file.
    const bool is_on_disk = fs::file_size(file_, no_file) == yaml.size();
    place.lends_its_name = is_on_disk && (name == nullptr || name->value->kind == YamlNode::Kind::null);
    if (is_on_disk) place.variables = read_dot_env(file_, environment_);
    if (!place.variables.fault.empty()) config.notices.push_back(place.variables.fault);
    if (is_rehearsal_) config.unset_variables = add_stand_in_variables(*root, environment_, place.variables);
    const std::size_t earlier_faults = faults.size();
    place.registry = load_libraries(*root, place, *registry_, environment_, faults);
    // Each name that a failed library was to add would be reported as unknown.
    if (faults.size() > earlier_faults) return;
    if (place.registry) registry_ = place.registry.get();
    const Option description = describe_file(*registry_);
    take(validate(*root, description.description(), place, needs_variables, environment_, faults), description);
    const auto is_unknown = [&](const char* key) {
      const YamlNode::Entry* entry = root->find(key);
      return use_ == ConfigUse::history && entry != nullptr &&
             lacks_variable(*entry->value, environment_, place.variables);
    };
    if (is_unknown("embeddings")) config.embeddings = Options();
    if (is_unknown("retention")) config.retention.reset();
  }

  Config config;
  Faults faults;
  bool had_tabs = false;
  bool parsed = false;

 private:
  [[nodiscard]] bool wants_models_only() const { return use_ != ConfigUse::run && use_ != ConfigUse::history; }

  void take(const std::shared_ptr<const Value>& root, const Option& description) {
    const Options options(root);
    config.name = options.has("name") ? options.text("name") : valid_utf8(file_.stem().string());
    if (!wants_models_only()) take_store(root->child("store"));
    take_users(*root->child("users"));
    if (options.has("embeddings")) config.embeddings = options.object("embeddings");
    if (options.has("retention")) config.retention = options.duration("retention");
    const Config for_history = config;

    if (use_ == ConfigUse::run) config.system = read_system_prompt(*root, faults);
    if (use_ == ConfigUse::run && options.has("transcription")) config.transcription = options.object("transcription");
    if (use_ == ConfigUse::run) config.output = read_output(*root->child("output"), faults);
    if (use_ == ConfigUse::run) take_visitors(*root, options);
    if (use_ == ConfigUse::run) config.tracing = read_tracing(*root, config.name, environment_, faults);
    if (options.has("max_steps")) config.max_steps = static_cast<int>(options.integer("max_steps"));
    if (options.has("hook_timeout")) config.hook_timeout = options.duration("hook_timeout");
    for (const auto& [name, model] : root->child("models")->children) take_model(name, model);
    if (!config.models.empty()) config.default_model = config.models.front().model.name;
    if (options.has("model")) config.default_model = options.text("model");
    if (config.default_model == "auto" && !root->child("models")->child("auto")) config.default_model.clear();
    if (wants_models_only()) {
      config = {.default_model = config.default_model, .models = config.models, .notices = config.notices};
      return;
    }
    take_plugins(*root->child("plugins"), *find_option(description.description().children, "plugins"));
    for (const PluginType& section : registry_->sections()) config.plugins.push_back({&section, options});
    config.tools = entries_in(*root->child("tools"), registry_->tool_sources());
    config.channels = entries_in(*root->child("channels"), registry_->channels());
    if (use_ == ConfigUse::run && !is_rehearsal_) check_channel_ids(*root->child("users"), config, faults);
    if (use_ == ConfigUse::history) config = for_history;
  }

  void take_store(const std::shared_ptr<const Value>& store) {
    const Options options(store);
    config.store_options = options;
    config.default_store_folder = default_store_folder(config.name, environment_);
    if (!options.has("type")) return;
    config.store = find_type(registry_->stores(), options.text("type"));
    if (!is_rehearsal_ && config.default_store_folder.empty() && store->child("path") && !options.has("path")) {
      faults.add(store->position,
                 "the store has no folder, since neither XDG_DATA_HOME nor HOME is set; set one, or give `store` a "
                 "`path`");
    }
  }

  void take_users(const Value& users) {
    std::map<std::string, std::string> owners;
    for (const auto& [name, user] : users.children) {
      owners.emplace(name, name);
      refuse_if_visitor(name, user->position);
      if (is_blank(name) || name.size() > limits::id_bytes) {
        faults.add(user->position, fmt::format("a user's name must have 1 to {} bytes", limits::id_bytes));
      }
    }
    for (const auto& [name, value] : users.children) {
      const Options options(value);
      User user{.name = name,
                .ids = {name},
                .timezone = options.has("timezone") ? options.text("timezone") : "",
                .admin = options.has("admin") && options.boolean("admin"),
                .is_operator = options.has("operator") && options.boolean("operator")};
      for (const auto& item : value->child("ids")->children) {
        const std::string id = Options(item.second).text();
        refuse_if_visitor(id, item.second->position);
        if (const Value& written = *item.second; !written.defaulted_variable.empty())
          config.defaulted_ids.push_back({name, written.defaulted_variable, id.substr(0, written.default_start)});
        const auto [owner, is_new] = owners.emplace(id, name);
        if (is_new) user.ids.push_back(id);
        if (owner->second == name) continue;
        faults.add(item.second->position,
                   fmt::format("this id belongs to {} already; list it under one user only", shown(owner->second)));
      }
      config.users.push_back(std::move(user));
    }
  }

  void take_visitors(const Value& root, const Options& options) {
    config.visitors = read_visitors(options);
    // A secret that was written wrongly is absent too, and has been reported.
    if (!config.visitors || is_rehearsal_ || faults.size() > 0) return;
    const VisitorRules& rules = *config.visitors;
    if (rules.admits_anonymous && rules.secret.empty()) {
      faults.add(root.child("visitors")->position,
                 "visitors' identities need a secret to sign them; add `secret: ${VISITOR_SECRET}`, and set that "
                 "variable once, to the output of `openssl rand -hex 32`");
    } else if (!rules.admits_anonymous && rules.site_secret.empty()) {
      faults.add(root.child("visitors")->child("anonymous")->position,
                 "with `anonymous: false`, only people for whom your site vouches get in; add a `site_secret`");
    }
  }

  void refuse_if_visitor(const std::string& id, Position position) {
    if (!is_visitor(id)) return;
    faults.add(position, fmt::format("an id that starts with `{}` is a visitor's, and a visitor cannot be one of the "
                                     "`users`; give this person a key instead",
                                     visitor_prefix));
  }

  void take_model(const std::string& name, const std::shared_ptr<const Value>& value) {
    const Options options(value);
    ModelConfig entry{.model = {.name = name}, .options = options};
    Model& model = entry.model;
    if (is_blank(name)) faults.add(value->position, "a model's name cannot be empty; choose one");
    if (options.has("provider")) entry.provider = find_type(registry_->providers(), options.text("provider"));
    if (options.has("model")) model.id = options.text("model");
    if (options.has("retries")) entry.retries = static_cast<int>(options.integer("retries"));
    if (options.has("cooldown")) entry.cooldown = options.duration("cooldown");
    if (options.has("vision")) model.vision = options.boolean("vision");
    if (options.has("pdf")) model.pdf = options.boolean("pdf");
    if (options.has("tools")) model.tools = options.boolean("tools");
    model.price = read_price(options.object("price"), model.id);
    model.fallback = options.texts("fallback");
    if (options.has("max_context")) take_limits(value, entry);
    if (options.has("tokenizer") && use_ != ConfigUse::history && use_ != ConfigUse::models) {
      entry.tokenizer = load_tokenizer(options.path("tokenizer"), value->child("tokenizer")->position);
    }
    config.models.push_back(std::move(entry));
  }

  std::shared_ptr<const Tokenizer> load_tokenizer(const fs::path& file, Position position) {
    std::shared_ptr<const Tokenizer>& tokenizer = tokenizers_[file];
    if (tokenizer) return tokenizer;
    try {
      tokenizer = std::make_shared<const Tokenizer>(bpe::read_rank_file(file));
    } catch (const Error& error) {
      faults.add(position, fmt::format("cannot use the tokenizer {}: {}", file.string(), error.what()));
    }
    if (tokenizer && !tokenizer->is_exact()) {
      config.notices.push_back(located(file_, position,
                                       "this `tokenizer` is neither o200k_base nor cl100k_base, so its counts may "
                                       "differ from the model's own"));
    }
    return tokenizer;
  }

  void take_limits(const std::shared_ptr<const Value>& value, ModelConfig& entry) {
    Model& model = entry.model;
    const Options options(value);
    const auto is_left_out = [&value](std::string_view key) { return value->child(key)->origin == Origin::defaulted; };
    // A service's catalog is asked before the first turn, and knows better than any table.
    const bool has_catalog = entry.provider != nullptr && entry.provider->finds_limits;
    const std::optional<KnownModel> known = has_catalog ? std::nullopt : find_known_model(model.id);
    const bool guessed = is_left_out("max_context") && !known;
    model.max_context = known && is_left_out("max_context") ? known->max_context : options.integer("max_context");
    model.max_output = default_max_output(model.max_context);
    if (known && known->reasons_by_default()) {
      model.max_output = std::min(model.max_context / 4, most_default_output_with_reasoning);
    }
    if (known) model.max_output = std::min(model.max_output, known->max_output);
    if (options.has("max_output")) model.max_output = options.integer("max_output");
    if (options.has("options")) model.max_output = std::max(model.max_output, output_limit_in(options.json("options")));
    if (known && is_left_out("vision")) model.vision = known->vision;
    entry.context_is_guessed = guessed;
    entry.output_is_guessed =
        !options.has("max_output") && !(options.has("options") && output_limit_in(options.json("options")) > 0);
    if (model.room() > 0) return;
    faults.add(value->child("max_output")->position,
               fmt::format("`max_output` of {} leaves no room for a request in {} window of {}; lower it, or raise "
                           "`max_context`",
                           model.max_output, guessed ? "the assumed" : "a", model.max_context));
  }

  /// A plugin that needs a `path` may be listed once for each.
  static bool is_listed_by_path(const PluginType* type) {
    const Description* path = type != nullptr ? find_option(type->options, "path") : nullptr;
    return path != nullptr && path->required;
  }

  void take_plugins(const Value& plugins, const Description& description) {
    std::map<std::string, int> lines;
    for (const auto& entry : plugins.children) {
      const auto& [name, plugin] = entry.second->children.front();
      const auto [first, is_new] = lines.emplace(name, plugin->position.line);
      if (!is_new && !is_listed_by_path(find_type(registry_->plugins(), name))) {
        faults.add(plugin->position, fmt::format("the plugin {} is listed twice (first on line {}); keep one entry",
                                                 shown(name), first->second));
      } else if (plugin->origin != Origin::absent) {
        config.plugins.push_back({find_type(registry_->plugins(), name), Options(plugin)});
      }
    }
    for (const PluginType& type : registry_->plugins()) {
      if (!type.on_by_default || lines.contains(type.name)) continue;
      const auto defaults = validate(
          {}, *find_option(description.item().variants, type.name), *plugins.file,
          [](std::string_view) { return true; }, environment_, faults);
      config.plugins.push_back({&type, Options(defaults)});
    }
  }

  const fs::path& file_;
  const Registry* registry_;
  Environment& environment_;
  ConfigUse use_;
  bool is_rehearsal_;
  std::map<fs::path, std::shared_ptr<const Tokenizer>> tokenizers_;
};

}  // namespace

std::int64_t default_max_output(std::int64_t max_context) { return std::min(max_context / 4, most_default_output); }

User Config::user(std::string_view id) const {
  for (const User& known : users) {
    if (std::ranges::find(known.ids, id) != known.ids.end()) return known;
  }
  return {.name = std::string(id), .ids = {std::string(id)}};
}

StoreSetup Config::store_setup(Environment& environment, Access access) const {
  return {environment, store_options, default_store_folder, access};
}

Config load_config(const fs::path& file, const Registry& registry, Environment& environment, ConfigUse use) {
  return parse_config(read_config_file(file), file, registry, environment, use);
}

Config parse_config(std::string_view yaml, const fs::path& file, const Registry& registry, Environment& environment,
                    ConfigUse use) {
  // A file with tabs is refused. Its other faults are those that remain at the width of a tab that suits it best.
  const auto badness = [](const Reading& reading) { return std::tuple(!reading.parsed, reading.faults.size()); };
  std::optional<Reading> best;
  for (const std::size_t tab_width : {2, 4, 8}) {
    Reading reading(file, registry, environment, use);
    reading.read(yaml, tab_width);
    if (!best || badness(reading) < badness(*best)) best.emplace(std::move(reading));
    if (!best->had_tabs) break;
  }
  best->faults.throw_if_any(file);
  std::ranges::move(best->faults.notices(file), std::back_inserter(best->config.notices));
  return std::move(best->config);
}

}  // namespace confab
