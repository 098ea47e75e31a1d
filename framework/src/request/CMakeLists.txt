confab_library(confab_request fill.cpp final_pass.cpp model_caller.cpp repair.cpp token_count.cpp
  USES confab_support confab_tokenizer)
confab_join_sources(confab_request)
