confab_program_library(confab_history_command history_command.cpp list.cpp progress_line.cpp search.cpp show.cpp
  USES confab_console)
confab_join_sources(confab_history_command)
