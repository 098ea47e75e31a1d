confab_test(config_test config_test.cpp faults_test.cpp)
confab_test(processes_test processes_test.cpp)
