# RocksDB's waits can be taken over only where it is linked statically.
if(NOT CONFAB_STATIC_ROCKSDB)
  return()
endif()

# Its worth is the number of seeds that it gets through.
confab_optimize_what_follows()

add_executable(simulation
  chat_ui.cpp checker.cpp clients.cpp disk.cpp files.cpp help_desk.cpp index.cpp main.cpp plugin.cpp process.cpp protocols.cpp
  rocksdb_jobs.cpp scenario.cpp service.cpp simulation.cpp transcript.cpp vectors.cpp world.cpp
  ../stores/fake_disk.cpp "${PROJECT_SOURCE_DIR}/testing/src/fake_environment.cpp")
target_include_directories(simulation PRIVATE .. "${PROJECT_SOURCE_DIR}/testing/include")
target_link_libraries(simulation PRIVATE confab_internals)
confab_build_in(simulation)
# See rocksdb_jobs.cpp.
target_link_options(simulation PRIVATE LINKER:--wrap=pthread_cond_wait LINKER:--wrap=nanosleep
  LINKER:--wrap=_ZN7rocksdb2DB4OpenERKNS_7OptionsERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEEPPS0_)
confab_use_precompiled(simulation confab_pch)
confab_join_sources(simulation)
confab_build_quickly(simulation)
set_target_properties(simulation PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
