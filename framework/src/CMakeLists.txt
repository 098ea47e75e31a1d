confab_add_subdirectories()
