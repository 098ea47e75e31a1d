# confab_add_plugin(NAME SOURCES…): libNAME.so, for a bot's `load`.
#
# It is not linked with libconfab, and takes confab's functions from whatever loads it: the program has its own copy
# of the library, and a second would split Asio's state. Hidden symbols keep one plugin's names from another's.
function(confab_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE confab::api)
  set_target_properties(${name} PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endfunction()
