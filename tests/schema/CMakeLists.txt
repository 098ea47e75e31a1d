confab_test(schema_tests schema_test.cpp)
