confab_test(fuzz_replay_test replay_test.cpp USES confab_fuzz_targets)

add_library(confab_fuzz_targets OBJECT
  channel_targets.cpp file_targets.cpp front_targets.cpp network_targets.cpp program_targets.cpp provider_targets.cpp
  service_targets.cpp store_targets.cpp target.cpp text_targets.cpp)
target_include_directories(confab_fuzz_targets
  PUBLIC .. PRIVATE "${PROJECT_SOURCE_DIR}/plugins" "${PROJECT_SOURCE_DIR}/stores")
target_link_libraries(confab_fuzz_targets
  PUBLIC confab_cases confab_chat confab_commands confab_gateway confab_internals confab_openai confab_testing confab_web)
confab_use_precompiled(confab_fuzz_targets ${test_pch})
confab_join_sources(confab_fuzz_targets)

if(CONFAB_SANITIZE MATCHES "fuzzer-no-link")
  add_executable(fuzzer fuzzer.cpp)
  target_link_libraries(fuzzer PRIVATE confab_fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
  confab_use_precompiled(fuzzer ${test_pch})
  set_target_properties(fuzzer PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
endif()
