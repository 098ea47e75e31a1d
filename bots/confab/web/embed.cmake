# Writes OUTPUT, a definition of `page_files` that holds each of FILES as a string literal.
set(entries "")
foreach(file ${FILES})
  cmake_path(GET file FILENAME name)
  file(READ "${file}" content)
  string(APPEND entries "{\"${name}\", R\"page_file(${content})page_file\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include \"web/page_files.hpp\"\n"
     "std::vector<confab::web::PageFile> confab::web::page_files() { return {\n${entries}}; }\n")
