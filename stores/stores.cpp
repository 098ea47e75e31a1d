#include <confab/registry.hpp>
#include <confab_stores/stores.hpp>

#include "common/embedded_store.hpp"
#include "common/folder.hpp"
#include "json/json_engine.hpp"
#include "memory/memory_engine.hpp"
#include "postgres/postgres_type.hpp"
#include "rocksdb/rocksdb_engine.hpp"

namespace confab {
namespace stores {
namespace {

using OpenEngine = std::unique_ptr<Engine> (*)(const StoreSetup&, Folder);

Path folder_of(const StoreSetup& setup) {
  return setup.options.has("path") ? setup.options.path("path") : setup.default_folder;
}

Task<std::unique_ptr<Store>> open_in_memory(StoreSetup setup) {
  co_return make_embedded_store(make_memory_engine(), setup.access, nullptr);
}

Task<std::unique_ptr<Store>> open_in_folder(StoreSetup setup, Layout layout, OpenEngine open_engine) {
  std::unique_ptr<Engine> engine;
  std::unique_ptr<IndexFile> index_file;
  co_await setup.environment.workers().run([&] {
    Folder folder = Folder::open(setup.environment, folder_of(setup), layout, setup.access);
    if (!folder.exists) return;
    index_file = std::make_unique<IndexFile>(setup.environment.files(), folder);
    engine = open_engine(setup, std::move(folder));
  });
  if (!engine) co_return co_await open_in_memory(setup);
  co_return make_embedded_store(std::move(engine), setup.access, &setup.environment, std::move(index_file));
}

StoreType type_in_folder(const Layout& layout, std::string help, OpenEngine open_engine) {
  return {
      .name = layout.type,
      .help = std::move(help),
      .options = {Option::path("path", "The store's folder. By default $XDG_DATA_HOME/confab/NAME.")},
      .locate = [](const StoreSetup& setup) { return folder_of(setup).string(); },
      .open = [layout, open_engine](StoreSetup setup) { return open_in_folder(std::move(setup), layout, open_engine); },
  };
}

StoreType rocksdb_type() {
  StoreType type = type_in_folder(
      rocksdb_layout(), "A RocksDB database: compact, and quick with many conversations at once.",
      [](const StoreSetup& setup, Folder folder) {
        const bool compression = !setup.options.has("compression") || setup.options.boolean("compression");
        return open_rocksdb_engine(setup.environment.files(), std::move(folder), compression);
      });
  type.options.push_back(
      Option::boolean("compression", "Whether tables written from now on are compressed.").defaults_to("true"));
  type.is_default = true;
  return type;
}

StoreType json_type() {
  return type_in_folder(
      json_layout(), "A folder with one JSON Lines file per conversation, to read and to grep.",
      [](const StoreSetup& setup, Folder folder) { return open_json_engine(setup.environment, std::move(folder)); });
}

StoreType memory_type() {
  return {
      .name = "memory",
      .help = "Keeps nothing once the process ends.",
      .locate = [](const StoreSetup&) { return std::string("memory, until the process ends"); },
      .open = open_in_memory,
  };
}

}  // namespace
}  // namespace stores

void add_builtin_stores(Registry& registry) {
  registry.add_store(stores::rocksdb_type());
  registry.add_store(stores::json_type());
  registry.add_store(stores::memory_type());
  registry.add_store(stores::postgres::store_type());
}

}  // namespace confab
