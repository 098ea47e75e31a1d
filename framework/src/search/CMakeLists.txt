pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

confab_library(confab_search excerpt.cpp indexing.cpp search.cpp words.cpp USES confab_history PkgConfig::utf8proc)
