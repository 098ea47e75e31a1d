# What other projects see, under the same names from an installation, this build folder and FetchContent.

function(confab_publish target name)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name})
  get_target_property(type ${target} TYPE)
  if(type STREQUAL "EXECUTABLE")
    add_executable(confab::${name} ALIAS ${target})
  else()
    add_library(confab::${name} ALIAS ${target})
  endif()
  install(TARGETS ${target} EXPORT confab RUNTIME DESTINATION bin INCLUDES DESTINATION include)
endfunction()

confab_publish(confab program)
confab_publish(confab_api api)
confab_publish(confab_shared confab)
confab_publish(confab_testing testing)

install(DIRECTORY framework/include/ testing/include/ DESTINATION include)
install(DIRECTORY config/ DESTINATION share/confab)
install(DIRECTORY docs bots/examples DESTINATION share/doc/confab PATTERN build EXCLUDE)
install(FILES bots/confab/systemd/confab.service DESTINATION lib/systemd/system)
install(FILES bots/confab/systemd/confab.sysusers DESTINATION lib/sysusers.d RENAME confab.conf)
install(FILES README.md DESTINATION share/doc/confab)
install(FILES LICENSE DESTINATION share/doc/confab RENAME copyright)

block()
  set(package lib/cmake/confab)
  set(built "${PROJECT_BINARY_DIR}/${package}")

  include(CMakePackageConfigHelpers)
  write_basic_package_version_file("${built}/confab-config-version.cmake" COMPATIBILITY SameMajorVersion)
  install(FILES "${built}/confab-config-version.cmake" DESTINATION ${package})
  foreach(file add_plugin.cmake choose_compiler.cmake confab-config.cmake)
    configure_file(cmake/${file} "${built}/${file}" COPYONLY)
    install(FILES cmake/${file} DESTINATION ${package})
  endforeach()
  install(EXPORT confab NAMESPACE confab:: FILE confab-targets.cmake DESTINATION ${package})
  export(EXPORT confab NAMESPACE confab:: FILE "${built}/confab-targets.cmake")

  configure_file(cmake/finish_build.cmake.in finish_build.cmake.in @ONLY)
  file(GENERATE OUTPUT "${built}/finish_build.cmake" INPUT "${PROJECT_BINARY_DIR}/finish_build.cmake.in"
       CONDITION "$<CONFIG:${CMAKE_BUILD_TYPE}>")
endblock()

# Within the build that makes confab, find_package(confab) has nothing to add but the language.
file(WRITE "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/confab-config.cmake" "enable_language(CXX)\n")
file(COPY "${PROJECT_BINARY_DIR}/lib/cmake/confab/confab-config-version.cmake"
     DESTINATION "${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}")
