find_package(SQLite3 3.35 REQUIRED)

configure_file(common/release.hpp.in common/release.hpp @ONLY)

confab_library(confab_stores
  stores.cpp
  common/checks.cpp common/embedded_store.cpp common/file_writer.cpp common/folder.cpp common/group.cpp
  common/keys.cpp common/queries.cpp
  json/entry.cpp json/index.cpp json/journal.cpp json/json_engine.cpp json/lines.cpp json/log.cpp json/log_folder.cpp
  json/runs.cpp
  memory/memory_engine.cpp memory/memory_store.cpp
  rocksdb/database.cpp rocksdb/disk.cpp rocksdb/log_check.cpp rocksdb/rocksdb_engine.cpp rocksdb/tombstones.cpp
  rocksdb/tuning.cpp
  scratch/scratch_store.cpp scratch/spilled_logs.cpp
  search/embedded_index.cpp search/index_file.cpp search/quick_matches.cpp search/sqlite.cpp search/word_tables.cpp
  USES SQLite::SQLite3 OpenSSL::Crypto)
target_include_directories(confab_stores PUBLIC include PRIVATE . "${CMAKE_CURRENT_BINARY_DIR}")
confab_join_sources(confab_stores)

add_subdirectory(postgres)
