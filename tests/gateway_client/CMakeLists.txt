confab_test(gateway_client_tests client_test.cpp fake_gateway.cpp resume_test.cpp USES confab_test_bot)
