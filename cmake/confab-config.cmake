# What find_package(confab) reads, in an installation or in confab's build folder.

include("${CMAKE_CURRENT_LIST_DIR}/choose_compiler.cmake")
if(NOT CMAKE_CXX_COMPILER_LOADED)
  enable_language(CXX)
endif()
confab_refuse_unsafe_compiler()

include(CMakeFindDependencyMacro)
find_dependency(Boost 1.81)
find_dependency(nlohmann_json)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/confab-targets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/add_plugin.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/finish_build.cmake" OPTIONAL)
