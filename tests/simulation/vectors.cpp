#include "simulation/vectors.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/vector_marks.hpp"
#include "log/vectors/pieces.hpp"

namespace confab::simulation {
namespace {

constexpr std::size_t vector_size = 24;

/// Of 1 and -1 alone, which no rounding changes.
Embedding vector_of(std::string_view text) {
  Embedding vector;
  for (const char digit : digest(text, vector_size)) vector.push_back(digit % 2 == 0 ? 1 : -1);
  return vector;
}

std::string stored_form(const std::string& space, const std::string& text) {
  std::vector<StoredPiece> pieces;
  for (const std::string_view piece : pieces_of(text))
    pieces.push_back(StoredPiece::of(static_cast<std::size_t>(piece.data() - text.data()), vector_of(piece)));
  return encode_pieces(space, pieces);
}

}  // namespace

std::string embeddings_for(std::string_view request) {
  const Json asked = parse_json(request);
  Json data = Json::array();
  for (const Json& text : asked.at("input"))
    data.push_back({{"index", data.size()}, {"embedding", vector_of(text.get<std::string>())}});
  return dump_json({{"data", data}, {"usage", {{"prompt_tokens", data.size()}}}});
}

Task<> check_vectors(World& world, Store& store, const Scope& conversation, const std::vector<Record>& records,
                     bool may_forget) {
  const VectorProgress progress = VectorProgress::decode(co_await store.read_state(conversation, vector_keys::marks));
  if (progress.through > (records.empty() ? 0 : records.back().seq))
    world.fail(1, "the vectors of {} are ahead of its records", conversation.conversation);
  std::map<std::string, std::string> expected;
  for (const Record& record : records) {
    if (record.seq > progress.through) break;
    if (const auto* retraction = record.as<Retraction>())
      expected.erase(expected.lower_bound(vector_keys::of(retraction->from)), expected.end());
    const auto* message = record.as<Message>();
    if (message != nullptr && message->role() != Role::tool && !is_blank(message->text()))
      expected[vector_keys::of(record.seq)] = stored_form(progress.space, message->text());
  }

  StateReader stored(store, conversation, vector_keys::prefix);
  while (const StateEntry* entry = co_await stored.next()) {
    world.count("vectors checked");
    const auto wanted = expected.extract(entry->key);
    if (!wanted || wanted.mapped() != entry->value) world.fail(1, "{} is of no message that stands", entry->key);
  }
  if (!expected.empty() && !may_forget) world.fail(1, "{} was passed over", expected.begin()->first);
}

}  // namespace confab::simulation
