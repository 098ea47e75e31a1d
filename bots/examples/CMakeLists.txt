# The examples in one build, but for `fetched`, which builds confab itself. Each folder is also a project of its own.
cmake_minimum_required(VERSION 3.25)
project(confab_examples NONE)
find_package(confab REQUIRED)

enable_testing()
foreach(example channel embedded memory router store)
  add_subdirectory(${example})
endforeach()
