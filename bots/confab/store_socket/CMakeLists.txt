confab_program_library(confab_store_socket link.cpp remote_store.cpp socket_file.cpp store_host.cpp wire.cpp
  USES confab_console)
target_include_directories(confab_store_socket PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/../generated")
confab_join_sources(confab_store_socket)
