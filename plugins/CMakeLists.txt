confab_library(confab_plugins plugins.cpp)
target_include_directories(confab_plugins PUBLIC include)

add_subdirectory(common)
foreach(plugin budget clock command record_tools rollback route summarize trim)
  add_subdirectory(${plugin})
  target_link_libraries(confab_plugins PRIVATE confab_plugin_${plugin})
endforeach()
