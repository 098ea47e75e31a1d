# Not for ctest: tests/e2e/test_postgres.py starts a server and runs it.
add_executable(postgres_test postgres_test.cpp)
target_include_directories(postgres_test PRIVATE "${PROJECT_SOURCE_DIR}/testing/src")
target_link_libraries(postgres_test PRIVATE confab_test_support)
confab_use_precompiled(postgres_test ${test_pch})
set_target_properties(postgres_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
