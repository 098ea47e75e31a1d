cmake_minimum_required(VERSION 3.25)
project(sqlite_store NONE)
find_package(confab REQUIRED)
find_package(SQLite3 REQUIRED)

confab_add_plugin(sqlite_store sqlite_store.cpp)
target_link_libraries(sqlite_store PRIVATE SQLite::SQLite3)

enable_testing()
add_executable(sqlite_store_test sqlite_store_test.cpp)
target_link_libraries(sqlite_store_test PRIVATE confab::testing)
add_test(NAME sqlite_store_test COMMAND sqlite_store_test $<TARGET_FILE:sqlite_store>)
