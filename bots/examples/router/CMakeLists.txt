cmake_minimum_required(VERSION 3.25)
# With NONE, confab picks a compiler that is safe for coroutines, and enables C++.
project(router_plugin NONE)
find_package(confab REQUIRED)

confab_add_plugin(router_plugin router.cpp)
set_target_properties(router_plugin PROPERTIES OUTPUT_NAME router)

enable_testing()
add_executable(router_test router_test.cpp)
target_link_libraries(router_test PRIVATE confab::testing)
add_test(NAME router_test COMMAND router_test $<TARGET_FILE:router_plugin>)
