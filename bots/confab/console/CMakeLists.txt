confab_program_library(confab_console input.cpp line_reader.cpp output.cpp printable.cpp style.cpp)
target_include_directories(confab_console PUBLIC ..)
