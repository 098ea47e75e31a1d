confab_test(config_test config_test.cpp faults_test.cpp USES confab_config)
confab_test(processes_test processes_test.cpp USES confab_system)
