pkg_check_modules(re2 REQUIRED re2)
confab_library(confab_plugin_route classifier.cpp route.cpp rule.cpp USES confab_plugin_common ${re2_LINK_LIBRARIES})
# Its other flags would not match the precompiled header.
target_include_directories(confab_plugin_route SYSTEM PRIVATE ${re2_INCLUDE_DIRS})
