add_library(confab_test_bot STATIC test_bot.cpp)
target_link_libraries(confab_test_bot PUBLIC confab_test_support)
confab_use_precompiled(confab_test_bot ${test_pch})

confab_test(core_tests
  commands_test.cpp file_forms_test.cpp final_pass_test.cpp hooks_test.cpp providers_test.cpp text_test.cpp turn_test.cpp window_test.cpp
  output_test.cpp pace_test.cpp service_test.cpp shelf_test.cpp steering_test.cpp vectors_test.cpp wire_test.cpp
  USES confab_test_bot)
