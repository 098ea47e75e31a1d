confab_library(confab_gateway_frames frames.cpp vocabulary.cpp USES confab_json_view confab_support)
add_subdirectory(server)
