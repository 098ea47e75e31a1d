#include "engine/assembly/vaults.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <confab/error.hpp>
#include <confab/files.hpp>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "config/value.hpp"

namespace confab {
namespace {

namespace fs = std::filesystem;

constexpr Duration vault_lock_interval = std::chrono::milliseconds(25);
constexpr Duration vault_lock_patience = std::chrono::minutes(1);

/// Empty if the environment names no home. Bots with one name and different histories have different people.
fs::path vaults_folder(Environment& environment, const Config& config) {
  const fs::path& usual = config.default_store_folder;
  if (usual.empty() || config.store == nullptr || !config.store->locate) return {};
  const Value& store = Value::of(config.store_options);
  const std::string place = config.store->locate(config.store_setup(environment, Access::read));
  const auto canonical = [](const fs::path& path) {
    std::error_code failure;
    const fs::path resolved = fs::weakly_canonical(path, failure);
    return ((failure ? path : resolved) / "").string();
  };
  fs::path folder = usual.parent_path() / ".vaults" / usual.filename();
  if (place == usual.string()) return folder;
  if (place.starts_with('/')) return folder += '-' + digest(canonical(place), 12);
  return folder += '-' + digest(store.file->lends_its_name ? place + canonical(store.file->folder) : place, 12);
}

std::string folder_of_person(std::string_view name) { return digest(name, 32); }

/// A home that this process may not enter holds nothing that it wrote.
bool can_enter(Files& files, const fs::path& folder) {
  try {
    return !folder.empty() && files.kind(folder) == Files::Kind::folder;
  } catch (const Error&) {
    return false;
  }
}

void create_with_parents(Files& files, const fs::path& folder) {
  if (files.kind(folder) == Files::Kind::folder) return;
  create_with_parents(files, folder.parent_path());
  files.create_folder(folder);
  files.sync_folder(folder.parent_path());
}

void remove_with_content(Files& files, const fs::path& path) {
  for (const Files::Entry& entry : files.survey(path)) {
    if (entry.kind == Files::Kind::folder && !entry.target) {
      remove_with_content(files, path / entry.name);
    } else {
      files.remove(path / entry.name);
    }
  }
  files.remove(path);
}

/// It is moved first, so that an update which is under way cannot put its file back.
void erase_folder(Files& files, const fs::path& folder) {
  const fs::path doomed = folder.parent_path() / (".erased-" + folder.filename().string());
  if (can_enter(files, doomed)) remove_with_content(files, doomed);
  if (!can_enter(files, folder)) return;
  files.rename(folder, doomed);
  remove_with_content(files, doomed);
  files.sync_folder(folder.parent_path());
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](char byte) {
    return is_plain_name({&byte, 1}, 1) || std::string_view("./:@+").find(byte) != std::string_view::npos;
  };
  return std::ranges::all_of(word, is_plain) ? word : '\'' + boost::replace_all_copy(word, "'", R"('\'')") + '\'';
}

class FileVault : public Vault {
 public:
  FileVault(Environment& environment, const Config& config, const std::string& plugin, std::string name)
      : environment_(environment),
        files_(environment.files()),
        config_(config),
        file_name_(fmt::format("{}-{}.json", plugin, name)),
        name_(std::move(name)) {}

  Task<Json> read(std::string user) override {
    const fs::path path = path_for(user);
    Json value;
    co_await environment_.workers().run([&] { value = load(path); });
    co_return value;
  }

  Task<> write(std::string user, Json value) override {
    const fs::path path = path_for(user);
    if (path.empty()) throw Error(Errc::invalid_config, "a login has no place to be kept; set HOME or XDG_DATA_HOME");
    if (!value.is_null()) co_await environment_.workers().run([&] { create_with_parents(files_, path.parent_path()); });
    if (const std::unique_ptr<FileLock> lock = co_await hold(path))
      co_await environment_.workers().run([&] { save(path, value); });
  }

  Task<> update(std::string user, std::function<Task<>(Json&)> change) override {
    const fs::path path = path_for(user);
    const std::unique_ptr<FileLock> lock = co_await hold(path);
    if (!lock) co_return;
    const Json before = co_await read(user);
    if (before.is_null()) co_return;
    Json after = before;
    co_await change(after);
    if (after == before) co_return;
    co_await environment_.workers().run([&] {
      if (load(path) == before) save(path, after);
    });
  }

  [[nodiscard]] std::string login_command(std::string_view user) const override {
    const std::string person = config_.user(user).name;
    return fmt::format("confab login {} {}{}", shell_word(Value::of(config_.store_options).file->name.string()), name_,
                       person == "local" ? "" : " --user " + shell_word(person));
  }

 private:
  fs::path path_for(std::string_view user) {
    if (folder_.empty()) folder_ = vaults_folder(environment_, config_);
    return folder_.empty() ? folder_ : folder_ / folder_of_person(config_.user(user).name) / file_name_;
  }

  /// Null if the person has no folder.
  Task<std::unique_ptr<FileLock>> hold(fs::path path) {
    path.replace_extension("lock");
    for (Duration waited{}; waited < vault_lock_patience; waited += vault_lock_interval) {
      std::unique_ptr<FileLock> lock;
      bool has_folder = false;
      co_await environment_.workers().run([&] {
        has_folder = can_enter(files_, path.parent_path());
        if (!has_folder) return;
        // Closing a file that this process has locked would release the lock.
        if (files_.kind(path) == Files::Kind::missing) files_.open(path, Files::Mode::update);
        lock = files_.lock(path, Files::Sharing::exclusive);
      });
      if (lock || !has_folder) co_return lock;
      co_await environment_.clock().sleep(vault_lock_interval);
    }
    throw Error(Errc::timeout, fmt::format("another process has held {} for a minute; end it", path.string()));
  }

  /// A damaged file counts as none, so that a new login mends it.
  Json load(const fs::path& path) {
    const auto file = can_enter(files_, path.parent_path()) ? files_.open(path, Files::Mode::read) : nullptr;
    if (!file) return nullptr;
    std::string text(file->size(), '\0');
    text.resize(file->read(0, text));
    try {
      return parse_json(text);
    } catch (const Error&) {
      return nullptr;
    }
  }

  void save(const fs::path& path, const Json& value) {
    const fs::path draft = fs::path(path).replace_extension("draft");
    files_.remove(draft);
    if (value.is_null()) {
      files_.remove(path);
    } else {
      const std::unique_ptr<File> file = files_.open(draft, Files::Mode::overwrite);
      file->write(0, dump_json(value));
      file->sync();
      files_.rename(draft, path);
    }
    files_.sync_folder(path.parent_path());
  }

  Environment& environment_;
  Files& files_;
  const Config& config_;
  std::string file_name_;
  std::string name_;
  fs::path folder_;
};

}  // namespace

std::shared_ptr<Vault> make_vault(Environment& environment, const Config& config, const std::string& plugin,
                                  std::string name) {
  return std::make_shared<FileVault>(environment, config, plugin, std::move(name));
}

Task<> erase_vaults(Environment& environment, const Config& config, std::vector<Scope> selection) {
  std::erase_if(selection, [](const Scope& scope) { return !scope.conversation.empty(); });
  const fs::path folder = selection.empty() ? fs::path() : vaults_folder(environment, config);
  if (folder.empty()) co_return;
  co_await environment.workers().run([&] {
    for (const Scope& scope : selection)
      erase_folder(environment.files(), scope.owner.empty() ? folder : folder / folder_of_person(scope.owner));
  });
}

}  // namespace confab
