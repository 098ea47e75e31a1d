confab_test(channel_tests errand_test.cpp live_test.cpp reminders_test.cpp text_test.cpp when_test.cpp check_test.cpp USES confab_test_bot)
target_include_directories(channel_tests PRIVATE "${PROJECT_SOURCE_DIR}/plugins")
