#include "log/conversations/end_users.hpp"

#include "log/conversations/file_scopes.hpp"
#include "log/transcript/api_names.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

bool is_of_the_api(const Scope& conversation) { return conversation.conversation.starts_with(api_id_prefix); }

}  // namespace

Task<std::string> end_user_of(Store& store, const Scope& conversation) {
  if (is_file_scope(conversation)) co_return end_user_of_text(conversation);
  const std::optional<std::string> stored = co_await store.read_state(conversation, keys::checkpoint);
  Checkpoint checkpoint;
  if (stored && stored->find(R"("end_user":)") != std::string::npos) checkpoint = Checkpoint::decode(*stored);
  co_await recover_end_user(store, conversation, checkpoint);
  co_return checkpoint.end_user.value_or("");
}

Task<> recover_end_user(Store& store, const Scope& conversation, Checkpoint& checkpoint) {
  if (checkpoint.end_user || !is_of_the_api(conversation)) co_return;
  RecordReader records(store, conversation);
  while (const StoredRecord* stored = co_await records.next()) {
    if (stored->json.find(R"("kind":"annex")") != std::string::npos) checkpoint.apply(decode_record(*stored));
  }
}

std::string end_user_of_turn(const Checkpoint& checkpoint, const TurnSettings* settings) {
  if (checkpoint.end_user != several_end_users) return checkpoint.end_user.value_or("");
  return end_user_named(settings != nullptr ? settings->end_user : "");
}

std::string marker_of(const std::string& end_user) {
  return end_user.empty() || end_user == several_end_users ? std::string() : "u0" + end_user;
}

}  // namespace confab
