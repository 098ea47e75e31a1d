cmake_minimum_required(VERSION 3.25)
project(embedded_bot NONE)
find_package(confab REQUIRED)

add_executable(embedded_bot main.cpp)
target_link_libraries(embedded_bot PRIVATE confab::confab)
