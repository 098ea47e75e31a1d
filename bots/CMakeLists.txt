add_subdirectory(confab)
