confab_library(confab_plugin_trim trim.cpp)
