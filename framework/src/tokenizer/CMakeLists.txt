pkg_check_modules(pcre2 REQUIRED IMPORTED_TARGET libpcre2-8)

confab_library(confab_tokenizer merger.cpp rank_file.cpp splitter.cpp tokenizer.cpp vocabulary.cpp
  USES confab_support PkgConfig::pcre2)
