confab_library(confab_gateway_server choice.cpp connection.cpp hosted_session.cpp hub.cpp models.cpp server.cpp
  USES confab_gateway_frames confab_server confab_sessions confab_turn)
