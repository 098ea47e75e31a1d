confab_library(confab_request final_pass.cpp model_caller.cpp repair.cpp USES confab_support)
