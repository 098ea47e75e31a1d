#include "log/conversations/titles.hpp"

#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/conversations/conversations.hpp"
#include "log/transcript/keys.hpp"

namespace confab {
namespace {

const std::string title_annex_name = "title";

}  // namespace

std::string title_from(std::string_view text) {
  constexpr std::size_t title_bytes = 120;
  const std::string_view words = trimmed(text);
  return abbreviated(trimmed(words.substr(0, words.find('\n'))), title_bytes);
}

Annex title_annex(std::string_view title) { return {.name = title_annex_name, .data = dump_json({{"text", title}})}; }

StateWrite mark_title(const Scope& conversation, Seq seq) {
  return {conversation, keys::annex_prefix + title_annex_name, std::to_string(seq)};
}

Task<std::string> read_given_title(Store& store, Scope conversation) {
  const std::string key = keys::annex_prefix + title_annex_name;
  const std::optional<std::string> mark = co_await store.read_state(conversation, key);
  const std::optional<Seq> seq = mark ? record_named_by({key, *mark}) : std::nullopt;
  if (!seq) co_return "";
  for (const StoredRecord& stored : co_await store.read(conversation, {.from = *seq, .to = *seq, .limit = 1})) {
    const Record record = decode_record(stored);
    if (record.as<Annex>() == nullptr) break;
    const Json data = parse_json(record.as<Annex>()->data);
    if (data.contains("text") && data["text"].is_string()) co_return data["text"].get<std::string>();
  }
  co_return "";
}

}  // namespace confab
