cmake_minimum_required(VERSION 3.25)
project(my_bot NONE)

include(FetchContent)
FetchContent_Declare(confab GIT_REPOSITORY "${CONFAB_REPOSITORY}" GIT_TAG main)
FetchContent_MakeAvailable(confab)
find_package(confab REQUIRED)

add_executable(my_bot ../embedded/main.cpp)
target_link_libraries(my_bot PRIVATE confab::confab)
