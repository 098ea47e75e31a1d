# confab::Bot, which joins the framework to the built-in stores and plugins.
confab_library(confab_embedding bot.cpp builtins.cpp pending.cpp USES confab_plugins confab_stores)
get_property(below GLOBAL PROPERTY CONFAB_FOR_FRONTS)
confab_use_folders(confab_embedding base ${below} models/providers)
confab_join_sources(confab_embedding)
confab_build_quickly(confab_embedding)
