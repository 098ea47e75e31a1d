# The layers, from the bottom up. docs/architecture.md says what each folder is for.

find_package(simdjson REQUIRED)
find_package(yaml-cpp REQUIRED)
pkg_check_modules(cmark_gfm REQUIRED IMPORTED_TARGET libcmark-gfm)
pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(seccomp REQUIRED IMPORTED_TARGET libseccomp)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

confab_folder(base LINKS OpenSSL::Crypto PkgConfig::utf8proc simdjson::simdjson)
set_source_files_properties(base/asio.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

confab_folder(io/net LINKS Boost::url OpenSSL::SSL)
confab_folder(io/server USES io/net)
find_path(PROTOZERO_INCLUDE protozero/pbf_writer.hpp REQUIRED)
confab_folder(io/tracing USES io/net)
target_include_directories(confab_io_tracing SYSTEM PRIVATE "${PROTOZERO_INCLUDE}")
confab_folder(io/system USES io/net LINKS PkgConfig::seccomp)

confab_folder(extract LINKS PkgConfig::cmark_gfm re2)
file(READ extract/office.py office_script)
file(READ extract/outline.lua outline_filter)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS extract/office.py extract/outline.lua)
configure_file(extract/scripts.hpp.in generated/scripts.hpp @ONLY)
target_include_directories(confab_extract PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

confab_folder(tokenizer LINKS PkgConfig::pcre2)
confab_folder(models/schema LINKS Boost::url PkgConfig::pcre2 re2)
confab_folder(config USES models/schema tokenizer LINKS Boost::url date-tz yaml-cpp)
file(READ config/known_models.txt known_models)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS config/known_models.txt)
configure_file(config/known_models_table.hpp.in generated/known_models_table.hpp @ONLY)
target_include_directories(confab_config PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

confab_folder(log/transcript)
confab_precompile(confab_log_pch "${PROJECT_SOURCE_DIR}/cmake/precompiled_log.hpp")
confab_use_folders(confab_log_pch base log/transcript)
confab_folder(log/outcome USES log/transcript LINKS re2)
confab_folder(log/conversations USES log/transcript)
set(log log/transcript log/outcome log/conversations)
confab_folder(log/files USES ${log})
list(APPEND log log/files)
confab_folder(log/search USES ${log} LINKS PkgConfig::utf8proc)
confab_folder(log/quotes USES ${log} log/search)
confab_folder(log/history USES ${log} log/quotes LINKS re2)
confab_folder(log/foreign USES extract ${log} log/history log/search LINKS re2)
confab_folder(log/explain USES ${log} log/quotes)
confab_folder(log/vectors USES ${log} log/search log/quotes)
list(APPEND log log/search log/quotes log/history log/explain)

confab_folder(models/wire LINKS simdjson::simdjson)
confab_folder(models/request USES config extract io/net models/schema tokenizer)
confab_folder(models/providers USES config io/net log/conversations models/request models/wire)
confab_folder(models/embeddings USES config models/providers models/request models/wire)
confab_folder(models/transcription USES config models/providers models/wire LINKS re2)

set(below config extract ${log} models/request models/schema)
confab_folder(engine/window USES ${below})
confab_folder(engine/collections USES ${below})
confab_folder(engine/assembly USES ${below} engine/collections engine/window)
list(APPEND below engine/window engine/collections engine/assembly)
confab_folder(engine/core USES ${below})
confab_folder(engine/history USES ${below} engine/core)
set(vectors log/vectors models/embeddings)
confab_folder(engine/meaning USES ${below} ${vectors} engine/core)
confab_folder(engine/hooks USES ${below} ${vectors} engine/core engine/meaning)
confab_folder(engine/files USES ${below} models/transcription engine/core engine/hooks LINKS re2)
confab_folder(engine/turn USES ${below} engine/core engine/files engine/hooks)
confab_folder(engine/intake USES ${below} engine/core engine/files engine/history engine/turn)
confab_folder(engine/api
  USES ${below} ${vectors} engine/core engine/files engine/history engine/hooks engine/intake engine/meaning
       engine/turn io/tracing)

# From here on, nothing sees engine/core.
list(APPEND below engine/api)
confab_folder(bot/commands USES ${below} LINKS Boost::url)
confab_folder(bot/service USES ${below} ${vectors} log/foreign bot/commands)
confab_folder(bot/rehearsal USES ${below} bot/service)
confab_folder(bot/replay USES ${below} tokenizer bot/service bot/rehearsal LINKS re2)
confab_folder(bot/responses USES ${below} bot/service LINKS re2)
confab_folder(bot/chats USES ${below} bot/service bot/responses LINKS re2)
confab_folder(bot/channels USES ${below} bot/service LINKS PkgConfig::cmark_gfm cmark-gfm-extensions)

confab_build_quickly(confab_config confab_extract confab_log_explain confab_log_foreign confab_log_history
  confab_log_quotes confab_engine_collections confab_engine_files confab_engine_history confab_bot_channels
  confab_bot_chats confab_bot_commands confab_bot_rehearsal confab_bot_replay)

# What a front sees: neither the engine nor the record format.
set_property(GLOBAL PROPERTY CONFAB_FOR_FRONTS
  io/net io/server io/system extract tokenizer config log/conversations log/explain log/files log/history log/outcome
  log/search models/request models/schema models/wire bot/service bot/rehearsal bot/replay bot/responses
  bot/chats bot/channels)
