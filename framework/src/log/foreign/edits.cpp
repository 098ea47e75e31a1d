#include "log/foreign/edits.hpp"

#include <string>

#include "base/strings.hpp"
#include "log/transcript/record.hpp"

namespace confab::foreign {

Task<bool> is_new_version(Store& store, Scope conversation, std::vector<Seq> versions, const Said& said) {
  if (is_blank(said.text)) co_return false;
  for (const Seq seq : versions) {
    const std::vector<StoredRecord> stored = co_await store.read(conversation, {.from = seq, .to = seq, .limit = 1});
    if (stored.empty()) co_return false;
    const Record record = decode_record(stored.front());
    if (record.as<Message>() == nullptr) co_return false;
    // What stands before the words is a name, which may have changed since, or the mark of an edit.
    const std::string text = record.as<Message>()->text();
    if (text == said.text || text.ends_with(": " + said.text)) co_return false;
  }
  co_return true;
}

void mark_as_edited(Said& said) {
  said.speaker += said.speaker.empty() ? "Edited" : ", edited";
  said.files.clear();
}

}  // namespace confab::foreign
