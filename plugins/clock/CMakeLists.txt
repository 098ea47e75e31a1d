confab_library(confab_plugin_clock clock.cpp USES date-tz)
