# The public headers. Stores and plugins link this alone, so they cannot include anything from src/.
add_library(confab_api INTERFACE)
target_include_directories(confab_api INTERFACE include)
target_link_libraries(confab_api INTERFACE Boost::headers nlohmann_json::nlohmann_json Threads::Threads)

add_subdirectory(src)
