confab_library(confab_server access.cpp exchange.cpp listener.cpp USES confab_net confab_support)
