confab_test(plugin_tests budget_test.cpp route_test.cpp summarize_test.cpp USES confab_test_bot confab_plugin_common)
