#include "log/vectors/sifting.hpp"

#include <utility>
#include <vector>

#include "log/conversations/vector_marks.hpp"
#include "log/quotes/sources.hpp"
#include "log/vectors/records.hpp"

namespace confab {

Task<> sift_vectors(Environment& environment, Store& store, const Scope& conversation, Time forgotten) {
  constexpr std::size_t records_at_once = 1024;
  while (forgotten != Time()) {
    std::optional<std::string> stored = co_await store.read_state(conversation, vector_keys::marks);
    VectorProgress progress = VectorProgress::decode(stored);
    if (!stored || progress.forgotten > forgotten) co_return;
    if (progress.forgotten < forgotten) progress.unsifted = progress.through;
    if (progress.unsifted == 0) co_return;
    progress.forgotten = forgotten;

    const RecordRange range{.to = progress.unsifted, .direction = Direction::backward, .limit = records_at_once};
    const std::vector<StoredRecord> page = co_await store.read(conversation, range);
    std::vector<Message> messages;
    co_await environment.workers().run([&] {
      for (const StoredRecord& each : page) {
        const std::optional<Record> record = decode_if_sound(each);
        if (record && record->as<Message>() != nullptr) messages.push_back(*record->as<Message>());
      }
    });
    Sources sources(store, conversation.bot);
    std::vector<StateWrite> writes;
    for (const Message& message : messages) {
      if (!co_await sources.may_quote(conversation, message))
        writes.push_back({conversation, vector_keys::of(message.seq()), std::nullopt});
    }
    progress.unsifted = page.empty() ? 0 : page.back().seq - 1;
    if (writes.empty()) {
      writes.push_back({conversation, vector_keys::marks, progress.encode(), StateWrite::Expected{std::move(stored)}});
    } else {
      ++progress.edition;
      co_await add_vector_change(store, conversation, std::move(stored), progress, writes);
    }
    // An erasure changes the progress too, so this brings nothing back.
    co_await store.write_state(writes);
  }
}

}  // namespace confab
