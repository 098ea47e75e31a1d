confab_library(confab_plugin_memory facts.cpp history_tools.cpp memory.cpp USES date-tz)
confab_join_sources(confab_plugin_memory)
