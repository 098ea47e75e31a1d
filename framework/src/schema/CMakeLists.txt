confab_library(confab_schema schema.cpp USES confab_support)
