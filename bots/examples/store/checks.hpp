#pragma once

#include <confab/error.hpp>
#include <confab/store.hpp>

/// What a store refuses before it writes anything.

inline void require(bool holds, const char* rule, confab::Errc code = confab::Errc::invalid_input) {
  if (!holds) throw confab::Error(code, rule);
}

inline bool is_one_line(const std::string& json) {
  return !json.empty() && json.find_first_of("\r\n") == std::string::npos;
}

inline void check(const confab::Scope& scope) {
  require(!scope.bot.empty() && (scope.conversation.empty() || !scope.owner.empty()), "a scope lacks a part");
  for (const std::string* part : {&scope.bot, &scope.owner, &scope.conversation}) {
    require(part->size() <= 512, "an id has more than 512 bytes", confab::Errc::too_large);
  }
}

inline void check(const confab::StateWrite& write) {
  check(write.scope);
  require(write.key.size() <= 4096, "a key has more than 4096 bytes", confab::Errc::too_large);
  require(!write.value || is_one_line(*write.value), "a value must be JSON on one line");
}

inline void check(const confab::Append& append) {
  check(append.conversation);
  require(!append.conversation.conversation.empty(), "an append needs a conversation");
  require(!append.records.empty(), "an append needs a record");
  for (confab::Seq previous = append.follows; const auto& [seq, json] : append.records) {
    require(seq > std::exchange(previous, seq), "the numbers of records must rise");
    const std::string start = "{\"seq\":" + std::to_string(seq);
    require(is_one_line(json) && (json.starts_with(start + ',') || json.starts_with(start + '}')),
            "a record must be one line that begins with its number");
  }
  for (const confab::StateWrite& write : append.state) {
    check(write);
    require(write.scope.bot == append.conversation.bot, "an append can write only its own bot's state");
  }
}
