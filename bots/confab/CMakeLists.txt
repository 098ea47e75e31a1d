# The fronts and what they share, from the bottom up.

find_package(CLI11 REQUIRED)
find_package(spdlog REQUIRED)
pkg_check_modules(cmark_gfm REQUIRED IMPORTED_TARGET libcmark-gfm)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(libzip REQUIRED IMPORTED_TARGET libzip)

# `confab init` and `confab plugin new` write copies of these, wherever the program is installed.
macro(confab_read variable file)
  file(READ "${PROJECT_SOURCE_DIR}/${file}" ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/${file}")
endmacro()
foreach(bot anthropic local ollama openai openrouter)
  confab_read(${bot}_yaml config/${bot}.yaml)
endforeach()
foreach(file CMakeLists.txt bot.yaml router.cpp router_test.cpp)
  string(MAKE_C_IDENTIFIER ${file} name)
  confab_read(${name} bots/examples/router/${file})
endforeach()
configure_file(commands/starter_bots.hpp.in generated/starter_bots.hpp @ONLY)
configure_file(plugin_new/router_example.hpp.in generated/router_example.hpp @ONLY)
configure_file(version.hpp.in generated/version.hpp @ONLY)
include_directories("${CMAKE_CURRENT_BINARY_DIR}/generated" "${PROJECT_SOURCE_DIR}/stores/include")

get_property(below GLOBAL PROPERTY CONFAB_FOR_FRONTS)
confab_folder(console FRONT)
confab_folder(store_socket FRONT USES config console)
# Only for linking: spdlog's definitions are in cmake/targets.cmake, and more would not match the precompiled header.
confab_folder(program FRONT USES ${below} console store_socket LINKS $<LINK_ONLY:spdlog::spdlog>)
list(APPEND below console store_socket program)
confab_folder(chat FRONT USES ${below} LINKS PkgConfig::libedit re2)
confab_folder(commands FRONT USES ${below} LINKS $<LINK_ONLY:Boost::url> re2)
confab_folder(doctor FRONT USES ${below})
confab_folder(gateway FRONT USES ${below})
confab_folder(history FRONT USES ${below} log/foreign LINKS PkgConfig::libzip)
confab_folder(cases FRONT USES ${below} history LINKS re2)
confab_folder(plugin_new FRONT USES ${below})
confab_folder(replay FRONT USES ${below} history)
confab_folder(serve FRONT USES ${below} LINKS $<LINK_ONLY:Boost::url>)
confab_folder(openai FRONT USES ${below} serve LINKS re2)
confab_folder(web FRONT USES ${below} serve LINKS PkgConfig::cmark_gfm)
confab_folder(arguments FRONT USES ${below} cases chat commands doctor gateway history openai plugin_new replay
  serve web LINKS CLI11::CLI11)

confab_build_quickly(confab_arguments confab_cases confab_chat confab_doctor confab_history confab_plugin_new
  confab_replay confab_store_socket confab_web)

file(GLOB page_files CONFIGURE_DEPENDS web/page/*.html web/page/*.css web/page/*.js web/page/*.svg)
include(web/libraries.cmake)
list(APPEND page_files ${page_libraries})
add_custom_command(OUTPUT page_files.cpp
  COMMAND "${CMAKE_COMMAND}" "-DFILES=${page_files}" -DOUTPUT=page_files.cpp
          -P "${CMAKE_CURRENT_SOURCE_DIR}/web/embed.cmake"
  DEPENDS web/embed.cmake ${page_files} VERBATIM)
target_sources(confab_web PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp")
# So that a change to the page compiles only this.
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/page_files.cpp" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(confab main.cpp)
confab_use_folders(confab base ${below} arguments commands)
confab_build_in(confab)
confab_use_precompiled(confab confab_pch)
