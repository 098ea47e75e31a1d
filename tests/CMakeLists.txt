# Takes back the -O0 of the tests for the targets that the current folder adds from here on.
function(confab_optimize_what_follows)
  get_directory_property(options COMPILE_OPTIONS)
  list(REMOVE_ITEM options -O0)
  set_directory_properties(PROPERTIES COMPILE_OPTIONS "${options}")
endfunction()

set(test_pch confab_unoptimized_pch)
if(CONFAB_SHARES_INLINE_CODE)
  set(test_pch confab_pch)
endif()

add_library(confab_test_support STATIC support/main.cpp)
target_include_directories(confab_test_support PUBLIC .)
target_link_libraries(confab_test_support PUBLIC confab_internals confab_testing)
confab_use_precompiled(confab_test_support ${test_pch})
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

# confab_test(NAME SOURCES… USES targets…): a doctest program, run with an empty environment.
function(confab_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" USES)
  add_executable(${name} ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PRIVATE ${arg_USES} confab_test_support)
  confab_use_precompiled(${name} ${test_pch})
  confab_join_sources(${name})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  add_test(NAME ${name} COMMAND env -i PATH=/usr/bin:/bin
           "TSAN_OPTIONS=suppressions='${PROJECT_SOURCE_DIR}/tests/support/tsan.supp'" $<TARGET_FILE:${name}>)
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

confab_add_subdirectories()
