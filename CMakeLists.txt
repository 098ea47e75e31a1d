cmake_minimum_required(VERSION 3.25)
include(cmake/choose_compiler.cmake)
project(confab VERSION 0.2.0 DESCRIPTION "Chat bot framework for assistants that run for months" LANGUAGES CXX)
confab_refuse_unsafe_compiler()

option(CONFAB_BUILD_TESTS "Build confab's tests and examples" ${PROJECT_IS_TOP_LEVEL})
option(CONFAB_WERROR "Treat warnings in confab's own code as errors" ${PROJECT_IS_TOP_LEVEL})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
  # The build type that is built soonest.
  set(CMAKE_CXX_FLAGS_QUICK "-O0 -DNDEBUG")
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
endif()

# The program finds its CMake package and its modules in ../lib, in a build folder and under any prefix alike.
set(CMAKE_INSTALL_LIBDIR lib)

find_package(Boost 1.81 REQUIRED COMPONENTS url)
find_package(OpenSSL 3 REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)

include(cmake/targets.cmake)
include(cmake/add_plugin.cmake)

add_subdirectory(framework)
add_subdirectory(stores)
add_subdirectory(plugins)
add_subdirectory(library)
include(cmake/library.cmake)
add_subdirectory(testing)
add_subdirectory(bots)
include(cmake/install.cmake)
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/debian_package.cmake)
endif()

if(CONFAB_BUILD_TESTS)
  enable_testing()
  # Tests and examples are not optimized, which halves their build time.
  add_compile_options(-O0)
  add_subdirectory(bots/examples)
  add_subdirectory(tests)
endif()
