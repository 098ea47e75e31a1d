confab_library(confab_turn
  after_receive.cpp after_turn.cpp asking.cpp assembly.cpp before_send.cpp bot.cpp contexts.cpp continuity.cpp
  conversation.cpp intake.cpp limit_finder.cpp outcome.cpp reply.cpp tool_hooks.cpp tool_round.cpp turn.cpp
  turn_state.cpp turn_view.cpp window.cpp
  bot_core.cpp cooldowns.cpp guards.cpp snapshot.cpp
  ../commands/conversation_commands.cpp ../commands/dispatch.cpp ../commands/image_command.cpp
  ../commands/model_commands.cpp
  USES confab_config confab_history confab_request confab_transcript)
