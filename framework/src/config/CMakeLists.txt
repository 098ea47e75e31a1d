find_package(Boost 1.81 REQUIRED COMPONENTS url)
find_package(yaml-cpp REQUIRED)

confab_library(confab_config
  config.cpp description.cpp faults.cpp file_description.cpp options.cpp placement.cpp scalars.cpp source_text.cpp
  syntax_faults.cpp validator.cpp variables.cpp yaml_tree.cpp
  USES confab_support Boost::url date-tz yaml-cpp)
