#include "common/folder.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "common/release.hpp"
#include "common/releases.hpp"

namespace confab::stores {
namespace {

constexpr std::string_view format_name = "confab-store.json";
constexpr std::string_view lock_name = "confab-store.lock";

struct Format {
  std::string type;
  int format = 0;
  std::string oldest_reader;
  std::string oldest_writer;
};

[[noreturn]] void refuse(const std::string& message) { throw Error(Errc::store_unreadable, message); }

std::optional<Format> read_format(Files& files, const Path& path) {
  const auto file = files.open(path, Files::Mode::read);
  if (!file) return std::nullopt;
  const std::string text = read_all(*file);
  try {
    const Json json = parse_json(text);
    return Format{json.at("type").get<std::string>(), json.at("format").get<int>(),
                  json.at("oldest_reader").get<std::string>(), json.at("oldest_writer").get<std::string>()};
  } catch (const std::exception&) {
    refuse(fmt::format("{} is damaged: it should give the store's type and format. Restore it from a backup",
                       path.string()));
  }
}

void check_format(const Format& found, const Folder& folder, const Layout& layout) {
  const std::string place = folder.path.string();
  if (found.type != layout.type) {
    refuse(
        fmt::format("{0} holds a {1} store, not a {2} one. Set store.type to {1}, or choose another store.path and "
                    "move the history with `confab history export` and `import`",
                    place, found.type, layout.type));
  }
  require_release(folder.access == Access::write ? found.oldest_writer : found.oldest_reader, folder.access, place);
  if (found.format > layout.format) {
    refuse(
        fmt::format("the store in {} is from a newer confab: it has format {}, and release {} knows only {}. "
                    "Upgrade confab",
                    place, found.format, this_release, layout.format));
  }
}

/// Without a format file these names are someone else's, or what is left of a damaged store.
void check_names_are_free(Files& files, const Path& folder, const Layout& layout) {
  for (const std::string& name : layout.names) {
    // A writer may have created the store since the format file was looked for.
    if (files.kind(folder / name) == Files::Kind::missing || files.kind(folder / format_name) == Files::Kind::file) {
      continue;
    }
    refuse(
        fmt::format("{} is not a confab store, since it has no {}, and its \"{}\" is in the way of a new one. "
                    "Choose another store.path",
                    folder.string(), format_name, name));
  }
}

bool has_content(Files& files, const Path& folder, const Layout& layout) {
  return std::ranges::any_of(
      layout.names, [&](const std::string& name) { return files.kind(folder / name) != Files::Kind::missing; });
}

/// The deepest folder that is there already is synced too, since an earlier try may have stopped short of that.
void create_folders(Files& files, const Path& folder) {
  if (files.kind(folder) != Files::Kind::folder) {
    create_folders(files, folder.parent_path());
    files.create_folder(folder);
  }
  files.sync_folder(folder.parent_path());
}

std::unique_ptr<FileLock> lock_for_writing(Files& files, const Path& folder) {
  const Path path = folder / lock_name;
  if (files.kind(path) == Files::Kind::missing) files.open(path, Files::Mode::update);
  if (auto lock = files.lock(path, Files::Sharing::exclusive)) return lock;
  throw Error(Errc::store_locked,
              fmt::format("the store in {} is in use by {}, and can have only one writer. Wait for that process or "
                          "stop it; commands that only read work meanwhile",
                          folder.string(), files.lock_holder(path).value_or("another process")));
}

}  // namespace

Folder Folder::open(Environment& environment, Path path, const Layout& layout, Access access) {
  Files& files = environment.files();
  Folder folder{.path = std::filesystem::absolute(path), .access = access};
  if (!folder.path.has_filename()) folder.path = folder.path.parent_path();
  if (files.kind(folder.path) == Files::Kind::file) {
    refuse(fmt::format("{} is a file, but a store needs a folder. Choose another store.path", folder.path.string()));
  }
  const auto holds_store = [&] {
    const auto found = read_format(files, folder.path / format_name);
    found ? check_format(*found, folder, layout) : check_names_are_free(files, folder.path, layout);
    return found.has_value();
  };
  folder.exists = holds_store();
  if (access == Access::read) return folder;

  if (!folder.exists) create_folders(files, folder.path);
  folder.writer_lock = lock_for_writing(files, folder.path);
  if (!holds_store()) {
    const Json format{{"type", layout.type},
                      {"format", layout.format},
                      {"oldest_reader", layout.oldest_release},
                      {"oldest_writer", layout.oldest_release}};
    replace_file(files, folder.path / format_name, dump_json(format) + '\n');
    environment.log(LogLevel::notice, fmt::format("created a {} store in {}", layout.type, folder.path.string()));
  } else if (!has_content(files, folder.path, layout)) {
    // An earlier try may have stopped short of this, and content must not outlive the format file.
    files.sync_folder(folder.path);
  }
  folder.exists = true;
  return folder;
}

std::string read_all(const File& file) {
  std::string content(file.size(), '\0');
  content.resize(file.read(0, content));
  return content;
}

void replace_file(Files& files, const Path& path, std::string_view content) {
  const Path draft = path.string() + ".new";
  const auto file = files.open(draft, Files::Mode::overwrite);
  file->write(0, content);
  file->sync();
  files.rename(draft, path);
  files.sync_folder(path.parent_path());
}

}  // namespace confab::stores
