confab_test(responses_tests wire_test.cpp)
