cmake_minimum_required(VERSION 3.25)
project(notebook NONE)
find_package(confab REQUIRED)

confab_add_plugin(notebook notebook.cpp)

enable_testing()
add_executable(notebook_test notebook_test.cpp)
target_link_libraries(notebook_test PRIVATE confab::testing)
add_test(NAME notebook_test COMMAND notebook_test $<TARGET_FILE:notebook>)
