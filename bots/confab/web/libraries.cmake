# The libraries of the page, which come from their packages. Each becomes one script that begins with its licence.
# Where they are not Debian's, set CONFAB_KATEX and CONFAB_PRISM to the folders of npm's `katex` and `prismjs`.

find_path(CONFAB_KATEX NAMES katex.min.js dist/katex.min.js PATHS /usr/share/javascript/katex NO_DEFAULT_PATH)
find_path(CONFAB_PRISM NAMES components/prism-core.min.js PATHS /usr/share/nodejs/prismjs NO_DEFAULT_PATH)

# Joins the scripts that its further arguments name, and adds the result to `page_libraries`.
function(confab_page_library name variable debian_package)
  set(folder "${${variable}}")
  set(licence "${folder}/LICENSE")
  if(NOT EXISTS "${licence}")
    set(licence "/usr/share/doc/${debian_package}/copyright")
  endif()
  if(NOT folder OR NOT EXISTS "${licence}")
    message(FATAL_ERROR "The web page needs ${name} and its licence. Run scripts/setup, which installs "
                        "${debian_package}, or set ${variable} to the folder of its package from npm.")
  endif()
  file(READ "${licence}" text)
  string(REPLACE "\n" "\n// " text "// ${text}")
  foreach(script ${ARGN})
    set(file "${folder}/${script}")
    if(NOT EXISTS "${file}")
      set(file "${folder}/dist/${script}")
    endif()
    file(READ "${file}" content)
    string(APPEND text "\n${content}\n;")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${file}")
  endforeach()

  set(library "${CMAKE_CURRENT_BINARY_DIR}/page_libraries/${name}.js")
  file(WRITE "${library}.new" "${text}")
  file(COPY_FILE "${library}.new" "${library}" ONLY_IF_DIFFERENT)
  set(page_libraries ${page_libraries} "${library}" PARENT_SCOPE)
  install(FILES "${licence}" DESTINATION share/doc/confab RENAME copyright.${name})
endfunction()

confab_page_library(katex CONFAB_KATEX libjs-katex katex.min.js)

# A language comes after those that it builds on.
set(prism_parts core markup css clike javascript markup-templating
    bash batch c cmake cpp csharp dart diff docker elixir go graphql haskell hcl http ini java json jsx julia kotlin
    latex lua makefile markdown matlab nginx objectivec perl php powershell protobuf python r ruby rust scala scss
    shell-session sql swift toml typescript tsx yaml zig)
list(TRANSFORM prism_parts REPLACE "^(.+)$" "components/prism-\\1.min.js")
confab_page_library(prism CONFAB_PRISM node-prismjs ${prism_parts})
