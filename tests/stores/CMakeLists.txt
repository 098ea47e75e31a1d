# What every store must pass. A test program links this and defines subject_types().
add_library(confab_store_contract OBJECT contract/suite.cpp)
target_include_directories(confab_store_contract PUBLIC "${PROJECT_SOURCE_DIR}/testing/src")
target_link_libraries(confab_store_contract PUBLIC confab_test_support)
confab_use_precompiled(confab_store_contract ${test_pch})

add_executable(busy_writer busy_writer.cpp)
target_link_libraries(busy_writer PRIVATE confab_internals confab_shared)
set_target_properties(busy_writer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

confab_test(stores_test
  cost_test.cpp crash_test.cpp fake_disk.cpp folder_test.cpp json_files_test.cpp process_test.cpp
  rocksdb_log_test.cpp scrub_test.cpp subjects.cpp
  USES confab_store_contract)
add_dependencies(stores_test busy_writer)
