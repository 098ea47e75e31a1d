#include "config/loading.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <map>
#include <mutex>
#include <set>
#include <system_error>

#include "config/source_text.hpp"
#include "config/validator.hpp"

namespace confab {
namespace {

namespace fs = std::filesystem;

using EntryPoint = void (*)(Registry&);

struct Library {
  EntryPoint entry_point = nullptr;
  fs::file_time_type built;
};

/// The one name of an existing file.
fs::path resolve(const fs::path& file) {
  std::error_code fault;
  fs::path resolved = fs::canonical(file, fault);
  if (fault == std::errc::no_such_file_or_directory) {
    throw Error(Errc::invalid_config,
                "there is no such file; build the plugin, or correct the path, which starts from this file's folder");
  }
  if (fault) throw Error(Errc::invalid_config, fault.message());
  if (!fs::is_regular_file(resolved)) {
    throw Error(Errc::invalid_config, "it is not a regular file; name the .so file that the plugin's build makes");
  }
  return resolved;
}

EntryPoint open_library(const fs::path& file) {
  check_abi_stamp(file);
  // Binding at once makes a missing function an error here rather than a crash in some turn.
  void* library = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* symbol = library == nullptr ? nullptr : ::dlsym(library, "confab_register");
  if (symbol != nullptr) return reinterpret_cast<EntryPoint>(symbol);
  const char* cause = ::dlerror();  // NOLINT(concurrency-mt-unsafe): glibc keeps one for each thread.
  throw Error(Errc::invalid_config,
              fmt::format("{}; build it again against this confab, and link it with each other library that it uses",
                          cause == nullptr ? "it has no entry point" : cause));
}

EntryPoint entry_point_of(const fs::path& file, Environment& environment) {
  static std::mutex mutex;
  static std::map<fs::path, Library> libraries;
  const std::scoped_lock lock(mutex);
  const fs::file_time_type built = fs::last_write_time(file);
  auto known = libraries.find(file);
  if (known == libraries.end()) known = libraries.emplace(file, Library{open_library(file), built}).first;
  if (known->second.built != built) {
    environment.log(LogLevel::warning,
                    fmt::format("{} has changed since it was loaded; restart to run its new code", file.string()));
  }
  return known->second.entry_point;
}

template <class Types, class Function>
void require(const Types& types, std::size_t first_new, Function Types::value_type::* function, std::string_view name) {
  for (std::size_t i = first_new; i < types.size(); ++i) {
    if (types[i].*function) continue;
    throw Error(Errc::invalid_config, fmt::format("it adds {} without `{}`; set that", shown(types[i].name), name));
  }
}

void add_types(EntryPoint entry_point, Registry& registry) {
  const Registry before = registry;
  entry_point(registry);
  for (const auto kind : {&Registry::plugins, &Registry::tool_sources, &Registry::channels, &Registry::sections}) {
    require((registry.*kind)(), (before.*kind)().size(), &PluginType::create, "create");
  }
  require(registry.providers(), before.providers().size(), &ProviderType::create, "create");
  require(registry.stores(), before.stores().size(), &StoreType::locate, "locate");
  require(registry.stores(), before.stores().size(), &StoreType::open, "open");
}

}  // namespace

Option describe_load() {
  return Option::list_of(Option::path("load", "C++ plugins to load, whose types the rest of the file can then name."));
}

std::shared_ptr<const Registry> load_libraries(const YamlNode& root, const ConfigFile& file, const Registry& registry,
                                               Environment& environment, Faults& faults) {
  const YamlNode::Entry* written = root.find("load");
  if (written == nullptr) return nullptr;
  // The other keys can be checked only once the libraries have described them.
  const YamlNode alone{.kind = YamlNode::Kind::mapping, .position = root.position, .entries = {*written}};
  const Option description = Option::object("", "", {describe_load()});
  const auto paths =
      validate(alone, description.description(), file, [](std::string_view) { return true; }, environment, faults);

  const auto extended = std::make_shared<Registry>(registry);
  std::set<fs::path> listed;
  for (const auto& item : paths->child("load")->children) {
    const fs::path path = Options(item.second).path();
    try {
      const fs::path library = resolve(path);
      if (!listed.insert(library).second) throw Error(Errc::invalid_config, "it is listed twice; keep one entry");
      add_types(entry_point_of(library, environment), *extended);
    } catch (...) {
      const std::string cause = Error::from(std::current_exception()).what();
      faults.add(item.second->position, environment.redact(fmt::format("cannot load {}: {}", path.string(), cause)));
    }
  }
  return extended;
}

Registry registry_with_loaded(const fs::path& file, const Registry& registry, Environment& environment) {
  constexpr std::size_t any_tab_width = 2;
  Faults faults;
  const std::string yaml = read_config_file(file);
  const auto source = SourceText::clean(yaml, any_tab_width, faults);
  const auto root = source ? parse_yaml(*source, faults) : nullptr;
  const ConfigFile place{
      .name = file, .folder = fs::absolute(file).parent_path(), .variables = read_dot_env(file, environment)};
  const auto extended = root ? load_libraries(*root, place, registry, environment, faults) : nullptr;
  faults.throw_if_any(file);
  return extended ? *extended : registry;
}

}  // namespace confab
