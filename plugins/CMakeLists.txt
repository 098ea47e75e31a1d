confab_library(confab_plugins plugins.cpp)
target_include_directories(confab_plugins PUBLIC include)

foreach(plugin clock command record_tools rollback trim)
  add_subdirectory(${plugin})
  target_link_libraries(confab_plugins PRIVATE confab_plugin_${plugin})
endforeach()
