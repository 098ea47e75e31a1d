confab_test(core_tests
  commands_test.cpp final_pass_test.cpp hooks_test.cpp test_bot.cpp text_test.cpp turn_test.cpp window_test.cpp
  wire_test.cpp
  USES confab_plugins confab_stores confab_turn confab_providers)
