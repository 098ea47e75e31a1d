# g++ before 14 miscompiles coroutines without a warning. Include this before C++ is enabled.
if(NOT CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX} AND NOT CMAKE_TOOLCHAIN_FILE)
  execute_process(COMMAND c++ -dumpversion OUTPUT_VARIABLE default_version ERROR_QUIET
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  if(NOT default_version OR default_version VERSION_LESS 14)
    find_program(CONFAB_CLANG clang++-19)
    if(CONFAB_CLANG)
      set(CMAKE_CXX_COMPILER "${CONFAB_CLANG}" CACHE FILEPATH "The C++ compiler")
    endif()
  endif()
endif()

macro(confab_refuse_unsafe_compiler)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
    message(FATAL_ERROR "g++ ${CMAKE_CXX_COMPILER_VERSION} miscompiles coroutines without a warning. Install clang-19 "
                        "or g++ 14 or later, and configure again in an empty build folder, naming it as in "
                        "-DCMAKE_CXX_COMPILER=clang++-19.")
  endif()
endmacro()
