confab_library(confab_sessions event_log.cpp session.cpp USES confab_support)
