# Built as an outside project would build them: with the public headers and libconfab alone.
file(GLOB plugins RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS */plugin.cpp)
foreach(plugin ${plugins})
  cmake_path(GET plugin PARENT_PATH release)
  confab_add_plugin(plugin_${release} ${plugin})
  add_executable(embedding_${release} ${release}/embedding.cpp)
  target_link_libraries(embedding_${release} PRIVATE confab::confab)
  set_target_properties(embedding_${release} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
endforeach()
