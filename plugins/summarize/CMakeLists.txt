confab_library(confab_plugin_summarize backlog.cpp pieces.cpp summarize.cpp)
