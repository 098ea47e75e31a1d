find_package(Boost 1.81 REQUIRED COMPONENTS url)

confab_library(confab_net beast.cpp connector.cpp http_parser.cpp sse.cpp stream.cpp system_network.cpp url.cpp
  websocket.cpp
  USES confab_support Boost::url OpenSSL::SSL)
