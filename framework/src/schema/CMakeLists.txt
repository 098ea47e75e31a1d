pkg_check_modules(re2 REQUIRED re2)
find_path(CONFAB_VALIJSON_FOLDER valijson/validator.hpp REQUIRED)
confab_library(confab_schema assertions.cpp patterns.cpp schema.cpp USES confab_support ${re2_LINK_LIBRARIES})
target_include_directories(confab_schema SYSTEM PRIVATE ${re2_INCLUDE_DIRS} "${CONFAB_VALIJSON_FOLDER}")
