# Each folder is a plugin, but for common/, which is what several share. They see the public API alone.

confab_library(confab_plugins plugins.cpp)
target_include_directories(confab_plugins PUBLIC include)

foreach(plugin approvals budget clock command common discord handoff http knowledge matrix mcp memory record_tools reminders
               rollback route slack summarize telegram trim visitors)
  file(GLOB sources CONFIGURE_DEPENDS ${plugin}/*.cpp)
  confab_library(confab_plugin_${plugin} ${sources} USES Boost::url date-tz re2)
  target_include_directories(confab_plugin_${plugin} PRIVATE .)
  confab_join_sources(confab_plugin_${plugin})
  if(NOT plugin STREQUAL trim)
    confab_build_quickly(confab_plugin_${plugin})
  endif()
endforeach()
target_link_libraries(confab_plugin_mcp PRIVATE OpenSSL::Crypto)
