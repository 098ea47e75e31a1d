find_package(Boost 1.81 REQUIRED COMPONENTS url)

confab_library(confab_plugin_matrix events.cpp homeserver.cpp matrix.cpp sync.cpp USES confab_plugin_common Boost::url)
confab_join_sources(confab_plugin_matrix)
