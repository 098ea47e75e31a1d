confab_library(confab_history_command history_command.cpp list.cpp progress_line.cpp remote_erasure.cpp show.cpp
  USES confab_config confab_console confab_history confab_providers)
