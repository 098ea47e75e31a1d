confab_test(history_test chat_log_test.cpp erasure_test.cpp export_test.cpp files_test.cpp fork_test.cpp
  history_fixture.cpp index_test.cpp plain_message_test.cpp)
