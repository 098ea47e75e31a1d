# libconfab: the framework with the built-in stores and plugins.
get_property(confab_parts GLOBAL PROPERTY CONFAB_PARTS)
add_library(confab_shared SHARED)
target_link_libraries(confab_shared PUBLIC confab_api PRIVATE ${confab_parts} rocksdb)
target_link_options(confab_shared PRIVATE LINKER:-Bsymbolic-functions LINKER:--exclude-libs,ALL)
file(STRINGS framework/include/confab/entry_point.hpp abi_line REGEX "^#define CONFAB_ABI_VERSION ")
string(REGEX MATCH "[0-9]+$" abi_version "${abi_line}")
set_target_properties(confab_shared PROPERTIES
  OUTPUT_NAME confab SOVERSION ${abi_version} LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# For the tests, which are built with the library and may use what it does not publish.
add_library(confab_internals INTERFACE)
target_include_directories(confab_internals INTERFACE framework/src bots/confab plugins/include stores/include)
target_link_libraries(confab_internals INTERFACE confab_api fmt::fmt OpenSSL::SSL)

# Builds libconfab into a program, which then offers its symbols to the plugins that it loads. Only a program can hold
# Debian's static RocksDB, which is not position-independent.
option(CONFAB_STATIC_ROCKSDB "Link RocksDB statically, which saves some 3 MiB of memory and 5 ms at each start" ON)
function(confab_build_in program)
  set(rocksdb_libraries rocksdb)
  if(CONFAB_STATIC_ROCKSDB)
    find_library(CONFAB_ROCKSDB_ARCHIVE librocksdb.a REQUIRED)
    set(rocksdb_libraries "${CONFAB_ROCKSDB_ARCHIVE}" bz2 lz4 snappy z zstd)
  endif()
  target_link_libraries(${program} PRIVATE ${confab_parts} ${rocksdb_libraries})
  target_link_options(${program} PRIVATE LINKER:--export-dynamic)
  if(CONFAB_HAS_LLD AND NOT CONFAB_SANITIZE)
    # With all start-up code in one place and equal functions folded, a run touches 3 MiB less of the program.
    target_link_options(${program} PRIVATE LINKER:-z,keep-text-section-prefix LINKER:--icf=safe)
  endif()
  # A sanitizer's runtime is an archive too, and shared libraries must find its malloc.
  if(NOT CONFAB_SANITIZE)
    target_link_options(${program} PRIVATE LINKER:--exclude-libs,ALL)
  endif()
endfunction()
