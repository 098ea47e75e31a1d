confab_test(anthropic_tests wire_test.cpp)
