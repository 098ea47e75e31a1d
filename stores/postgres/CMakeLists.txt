# Only libpq's headers: the library is loaded when a bot uses this store.
pkg_check_modules(libpq REQUIRED libpq)

file(READ format_1.sql format_1_sql)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS format_1.sql)
configure_file(formats.hpp.in formats.hpp @ONLY)

confab_library(confab_postgres
  connection.cpp database_url.cpp libpq.cpp pool.cpp query.cpp scopes.cpp
  leases.cpp migrations.cpp postgres_store.cpp postgres_type.cpp word_index.cpp writes.cpp
  USES OpenSSL::Crypto ${CMAKE_DL_LIBS})
target_include_directories(confab_postgres PRIVATE .. "${CMAKE_CURRENT_BINARY_DIR}/..")
target_include_directories(confab_postgres SYSTEM PRIVATE ${libpq_INCLUDE_DIRS})
confab_join_sources(confab_postgres)
