# How every target of this project is compiled.

if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Huge pages save the compiler a tenth of its time.
  set(CMAKE_CXX_COMPILER_LAUNCHER env GLIBC_TUNABLES=glibc.malloc.hugetlb=1)
  find_program(CONFAB_CCACHE ccache)
  if(CONFAB_CCACHE)
    # In depend mode, a miss does not run the preprocessor as well.
    list(APPEND CMAKE_CXX_COMPILER_LAUNCHER CCACHE_DEPEND=1
         CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime "${CONFAB_CCACHE}")
  endif()
endif()

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${CONFAB_WERROR}>:-Werror> -Wno-missing-field-initializers)
# Programs too, so that all share one precompiled header.
add_compile_options(-fPIC -fno-semantic-interposition -fvisibility-inlines-hidden -ffunction-sections -fdata-sections)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp")
  include(CheckLinkerFlag)
  check_linker_flag(CXX -fuse-ld=lld CONFAB_HAS_LLD)
  if(CONFAB_HAS_LLD)
    add_link_options(-fuse-ld=lld)
  endif()
endif()

if(CMAKE_BUILD_TYPE STREQUAL Quick AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(CONFAB_SHARES_INLINE_CODE ON)
endif()

set(CONFAB_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
if(CONFAB_SANITIZE)
  add_compile_options(-fsanitize=${CONFAB_SANITIZE} -fno-sanitize-recover=all -gline-tables-only
                      $<$<NOT:$<CONFIG:Quick>>:-O1> -fsanitize-ignorelist=${CMAKE_CURRENT_LIST_DIR}/unsanitized.txt)
  if(CONFAB_SANITIZE MATCHES address)
    add_compile_options($<$<CONFIG:Quick>:-fsanitize-address-outline-instrumentation>)
  endif()
  if(CONFAB_SANITIZE MATCHES fuzzer)
    add_compile_options($<$<CONFIG:Quick>:-fsanitize-coverage-ignorelist=${CMAKE_CURRENT_LIST_DIR}/unsanitized.txt>)
  endif()
  add_link_options(-fsanitize=${CONFAB_SANITIZE})
endif()

# A precompiled header is shared only by targets with the same definitions, so all are made here.
add_compile_definitions(BOOST_ASIO_SEPARATE_COMPILATION BOOST_BEAST_SEPARATE_COMPILATION FMT_SHARED
                        SPDLOG_COMPILED_LIB SPDLOG_FMT_EXTERNAL SPDLOG_SHARED_LIB USE_OS_TZDB=1 ONLY_C_LOCALE=1)

# confab_precompile(NAME [HEADERS…]): a precompiled header of precompiled.hpp and HEADERS.
#
# Where nothing is inlined, the code of its inline functions and templates is compiled once too, into the library NAME.
function(confab_precompile name)
  file(CONFIGURE OUTPUT "${PROJECT_BINARY_DIR}/empty.cpp" CONTENT "")
  add_library(${name} STATIC EXCLUDE_FROM_ALL "${PROJECT_BINARY_DIR}/empty.cpp")
  target_link_libraries(${name} PRIVATE confab_api $<LINK_ONLY:Boost::url> fmt::fmt re2)
  target_precompile_headers(${name} PRIVATE "${PROJECT_SOURCE_DIR}/cmake/precompiled.hpp" ${ARGN})
  if(CONFAB_SHARES_INLINE_CODE AND NOT name STREQUAL confab_unoptimized_pch)
    target_compile_options(${name} PRIVATE "SHELL:-Xclang -fmodules-codegen" "SHELL:-Xclang -building-pch-with-obj")
    set_target_properties(${name} PROPERTIES CONFAB_HAS_CODE ON)
  endif()
endfunction()

function(confab_use_precompiled target name)
  target_precompile_headers(${target} REUSE_FROM ${name})
  get_target_property(has_code ${name} CONFAB_HAS_CODE)
  if(has_code)
    # As objects, or the linker would look for that code in whichever archive comes first, such as RocksDB's.
    target_link_libraries(${target} PRIVATE "$<FILTER:$<TARGET_OBJECTS:${name}>,EXCLUDE,pch$>" $<LINK_ONLY:${name}>)
  endif()
endfunction()

confab_precompile(confab_pch)
confab_precompile(confab_unoptimized_pch)
target_compile_options(confab_unoptimized_pch PRIVATE -O0)

# Adds each folder in the current one that has a CMakeLists.txt.
function(confab_add_subdirectories)
  file(GLOB lists RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list ${lists})
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# Compiles a target's files as one, which more than halves the time. Their private names must then differ.
function(confab_join_sources)
  set_target_properties(${ARGN} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# For code in which a plain turn should spend little time: it inlines less, and so compiles in about 0.7 of the time.
function(confab_build_quickly)
  foreach(target ${ARGN})
    target_compile_options(${target} PRIVATE "$<$<CXX_COMPILER_ID:Clang>:SHELL:-mllvm -inline-threshold=25>")
  endforeach()
endfunction()

# confab_library(NAME SOURCES… [USES targets…] [PRECOMPILED name]): a part of libconfab, which sees the public API and
# what it USES.
function(confab_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" PRECOMPILED USES)
  if(NOT arg_PRECOMPILED)
    set(arg_PRECOMPILED confab_pch)
  endif()
  add_library(${name} OBJECT ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC confab_api fmt::fmt ${arg_USES})
  confab_use_precompiled(${name} ${arg_PRECOMPILED})
  set_property(GLOBAL APPEND PROPERTY CONFAB_PARTS ${name})
endfunction()

# confab_folder(PATH [USES folders…] [LINKS libraries…] [FRONT]): a target made of one folder's files.
#
# It can include itself, base/ and the folders that it USES, and nothing else, since each folder has an include root of
# its own that holds only a link to it. Those folders must have been declared before it, so there can be no cycle.
# A FRONT is a part of the program, and not of libconfab.
function(confab_folder path)
  cmake_parse_arguments(PARSE_ARGV 1 arg FRONT "" "USES;LINKS")
  string(REPLACE "/" "_" name "confab_${path}")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${path}/*.cpp")
  if(arg_FRONT)
    add_library(${name} STATIC ${sources})
    target_link_libraries(${name} PUBLIC confab_api fmt::fmt OpenSSL::SSL PRIVATE ${arg_LINKS})
    confab_use_precompiled(${name} confab_pch)
    set_target_properties(${name} PROPERTIES CONFAB_IS_FRONT ON)
  elseif(log/transcript IN_LIST arg_USES)
    confab_library(${name} ${sources} USES ${arg_LINKS} PRECOMPILED confab_log_pch)
  else()
    confab_library(${name} ${sources} USES ${arg_LINKS})
  endif()
  confab_join_sources(${name})

  set(root "${CMAKE_CURRENT_BINARY_DIR}/roots/${name}")
  cmake_path(GET path PARENT_PATH layer)
  file(MAKE_DIRECTORY "${root}/${layer}")
  file(CREATE_LINK "${CMAKE_CURRENT_SOURCE_DIR}/${path}" "${root}/${path}" SYMBOLIC)
  set_target_properties(${name} PROPERTIES CONFAB_ROOT "${root}")
  confab_use_folders(${name} ${path} base ${arg_USES})
endfunction()

function(confab_use_folders target)
  foreach(path ${ARGN})
    string(REPLACE "/" "_" used "confab_${path}")
    if(NOT TARGET ${used})
      message(FATAL_ERROR "${target} cannot use ${path}/, which is not below it; see docs/architecture.md")
    endif()
    target_include_directories(${target} PRIVATE "$<TARGET_PROPERTY:${used},CONFAB_ROOT>")
    get_target_property(is_front ${used} CONFAB_IS_FRONT)
    if(is_front AND NOT used STREQUAL target)
      target_link_libraries(${target} PRIVATE ${used})
    endif()
  endforeach()
endfunction()
