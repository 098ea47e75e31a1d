confab_library(confab_plugins plugins.cpp)
target_include_directories(confab_plugins PUBLIC include)

confab_add_subdirectories()
