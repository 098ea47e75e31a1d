# Libraries for loading_test and tests/e2e/test_load.py.
confab_add_plugin(every_kind every_kind.cpp)
confab_add_plugin(old_strings every_kind.cpp)
target_compile_definitions(old_strings PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
add_library(no_plugin MODULE no_plugin.cpp)

confab_test(loading_test loading_test.cpp)
target_include_directories(loading_test PRIVATE "${PROJECT_SOURCE_DIR}/testing/src")
set_property(SOURCE loading_test.cpp PROPERTY INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated")
file(GENERATE OUTPUT generated/every_kind_path.hpp
     CONTENT "#pragma once\nconstexpr const char* every_kind_path = R\"($<TARGET_FILE:every_kind>)\";\n")
add_dependencies(loading_test every_kind)
