# The test kit, for authors of plugins and stores. It needs no test framework, and links nothing but libconfab.
add_library(confab_testing STATIC
  src/fake_environment.cpp src/script.cpp src/scripted_bot.cpp src/store_contract.cpp
  src/contract/erasure.cpp src/contract/lifetime.cpp src/contract/model.cpp src/contract/overlap.cpp
  src/contract/promise.cpp src/contract/records.cpp src/contract/scratch_folder.cpp src/contract/search.cpp
  src/contract/state.cpp src/contract/subject.cpp)
target_include_directories(confab_testing PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>"
  PRIVATE src $<TARGET_PROPERTY:confab_internals,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(confab_testing PUBLIC confab_shared)
# Its time goes into the code that it tests.
target_compile_options(confab_testing PRIVATE -O0)
confab_use_precompiled(confab_testing confab_unoptimized_pch)
confab_join_sources(confab_testing)
