confab_test(embedding_tests embedding_test.cpp host_process_test.cpp)
target_include_directories(embedding_tests PRIVATE "${PROJECT_SOURCE_DIR}/testing/src")
