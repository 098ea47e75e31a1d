#include "common/checks.hpp"

#include <fmt/format.h>

#include <confab/error.hpp>
#include <confab/text.hpp>

#include "common/numbers.hpp"

namespace confab::stores {
namespace {

constexpr std::size_t max_name_bytes = 512;
constexpr std::size_t max_key_bytes = 4096;

void check_size(std::string_view what, std::string_view text, std::size_t max_bytes) {
  if (text.size() <= max_bytes) return;
  throw Error(Errc::too_large, fmt::format("{} has {} bytes; the limit is {}", what, text.size(), max_bytes));
}

void require(bool holds, const char* rule) {
  if (!holds) throw Error(Errc::invalid_input, rule);
}

bool is_one_line(std::string_view text) {
  return !text.empty() && text.find('\n') == std::string_view::npos && text.find('\r') == std::string_view::npos;
}

}  // namespace

void check_scope(const Scope& scope) {
  require(!scope.bot.empty(), "a scope must name its bot");
  require(scope.conversation.empty() || !scope.owner.empty(), "a conversation must have an owner");
  check_size("a bot's name", scope.bot, max_name_bytes);
  check_size("an owner's id", scope.owner, max_name_bytes);
  check_size("a conversation's id", scope.conversation, max_name_bytes);
}

void check_conversation(const Scope& conversation) {
  check_scope(conversation);
  require(!conversation.conversation.empty(), "a conversation's id must not be empty");
}

void check_writes(const std::vector<StateWrite>& writes) {
  for (const StateWrite& write : writes) {
    check_scope(write.scope);
    check_size("a state key", write.key, max_key_bytes);
    require(!write.value || is_one_line(*write.value), "a state value must be JSON on one line");
  }
}

void check_append(const Append& append) {
  check_conversation(append.conversation);
  require(!append.records.empty(), "an append must have a record");
  Seq previous = append.follows;
  for (const StoredRecord& record : append.records) {
    require(record.seq > previous, "an append's records must have rising numbers above the revision that it follows");
    require(record_number(record.json) == record.seq && is_one_line(record.json),
            "a record must be a JSON object on one line that begins with its number");
    previous = record.seq;
  }
  check_writes(append.state);
  for (const StateWrite& write : append.state) {
    require(write.scope.bot == append.conversation.bot, "an append can write only the state of its own bot");
  }
}

std::string describe(const Scope& conversation) {
  std::string text = "conversation ";
  append_json_string(text, valid_utf8(conversation.conversation));
  text += " of ";
  append_json_string(text, valid_utf8(conversation.owner));
  return text;
}

}  // namespace confab::stores
