#include "config/store_owner.hpp"

#include <fmt/format.h>

#include <confab/error.hpp>
#include <fstream>
#include <optional>

#include "config/value.hpp"

namespace confab {
namespace {

namespace fs = std::filesystem;

fs::path note_of_owner(const Config& config) { return config.default_store_folder / "confab-store.owner"; }

/// The bot's file, if it must own its store and does not yet.
std::optional<fs::path> check_claimant(const Config& config) {
  if (config.is_rehearsed) return std::nullopt;
  const Value& store = Value::of(config.store_options);
  if (!store.file->lends_its_name || !store.child("path") || config.store_options.has("path")) return std::nullopt;
  fs::path file = store.file->folder / store.file->name.filename();
  std::string owner;
  std::ifstream note(note_of_owner(config));
  std::getline(note, owner);
  std::error_code ignored;
  if (!fs::exists(owner, ignored)) return file;
  if (fs::equivalent(owner, file, ignored)) return std::nullopt;
  throw Error(Errc::invalid_config,
              fmt::format("{0} has no `name`, so it would share the history of {1}; give it a `name` of its own, or "
                          "write `name: {2}` in it to share on purpose",
                          store.file->name.string(), owner, config.name));
}

}  // namespace

void check_store_owner(const Config& config) { check_claimant(config); }

void become_store_owner(const Config& config) {
  const std::optional<fs::path> file = check_claimant(config);
  std::error_code ignored;
  // A store that is yet to be made needs its folder empty.
  if (!file || fs::is_empty(config.default_store_folder, ignored)) return;
  // If this fails, the next opening tries again.
  std::ofstream(note_of_owner(config)) << fs::canonical(*file, ignored).string() << '\n';
  fs::permissions(note_of_owner(config), fs::perms::owner_read | fs::perms::owner_write, ignored);
}

}  // namespace confab
