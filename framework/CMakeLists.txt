# The public headers. Stores and plugins link this alone, so they cannot include anything from src/.
add_library(confab_api INTERFACE)
target_include_directories(confab_api INTERFACE "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>")
target_compile_features(confab_api INTERFACE cxx_std_20)
# Asio's own code, and so its state, is in libconfab alone.
target_compile_definitions(confab_api INTERFACE BOOST_ASIO_SEPARATE_COMPILATION)
target_link_libraries(confab_api INTERFACE Boost::headers nlohmann_json::nlohmann_json Threads::Threads)

add_subdirectory(src)
