find_package(simdjson REQUIRED)

confab_library(confab_providers
  endpoint.cpp json_view.cpp providers.cpp service_error.cpp wire.cpp
  anthropic/blocks.cpp anthropic/decoder.cpp anthropic/encoder.cpp anthropic/provider.cpp
  openai_chat/decoder.cpp openai_chat/encoder.cpp openai_chat/provider.cpp
  USES confab_net confab_support)
target_link_libraries(confab_providers PRIVATE simdjson::simdjson)
