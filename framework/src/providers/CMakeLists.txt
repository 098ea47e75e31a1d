find_package(simdjson REQUIRED)

# Shared with the gateway's frames.
confab_library(confab_json_view json_view.cpp USES confab_support)
target_link_libraries(confab_json_view PRIVATE simdjson::simdjson)

confab_library(confab_providers
  endpoint.cpp providers.cpp service_error.cpp wire.cpp
  anthropic/blocks.cpp anthropic/decoder.cpp anthropic/encoder.cpp anthropic/provider.cpp
  openai_chat/decoder.cpp openai_chat/encoder.cpp openai_chat/provider.cpp
  USES confab_json_view confab_net confab_support)
