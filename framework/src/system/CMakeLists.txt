confab_library(confab_system clock.cpp files.cpp processes.cpp system_environment.cpp workers.cpp
  USES confab_net confab_support)
