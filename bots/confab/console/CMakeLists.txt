confab_library(confab_console input.cpp line_reader.cpp output.cpp printable.cpp style.cpp USES confab_support)
target_include_directories(confab_console PUBLIC ..)
