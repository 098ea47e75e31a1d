# What several plugins share.
confab_library(confab_plugin_common
  json_api.cpp limit.cpp meter.cpp period.cpp program.cpp state_batcher.cpp zone.cpp
  USES date-tz)
target_include_directories(confab_plugin_common PUBLIC ..)
