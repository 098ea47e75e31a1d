confab_test(plugin_tests budget_test.cpp documents_test.cpp forgetting_test.cpp late_work_test.cpp mcp_discovery_test.cpp memory_test.cpp retention_test.cpp route_test.cpp summarize_test.cpp USES confab_test_bot)
target_include_directories(plugin_tests PRIVATE "${PROJECT_SOURCE_DIR}/plugins")
