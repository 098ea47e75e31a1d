# A new project is a renamed copy of the router example.
foreach(file CMakeLists.txt bot.yaml router.cpp router_test.cpp)
  set(path "${PROJECT_SOURCE_DIR}/bots/examples/router/${file}")
  string(MAKE_C_IDENTIFIER ${file} variable)
  file(READ "${path}" ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
endforeach()
configure_file(router_example.hpp.in generated/router_example.hpp @ONLY)

confab_program_library(confab_plugin_new plugin_new.cpp USES confab_program)
target_include_directories(confab_plugin_new PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
