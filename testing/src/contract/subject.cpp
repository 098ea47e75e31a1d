#include "contract/subject.hpp"

#include <confab/text.hpp>

#include "contract/promise.hpp"

namespace confab::testing {

std::vector<StoredRecord> Subject::records(const Scope& conversation, RecordRange range) {
  std::vector<StoredRecord> all;
  for (std::vector<StoredRecord> page; !(page = await(store->read(conversation, range))).empty();) {
    EXPECT(page.size() <= range.limit);
    all.insert(all.end(), page.begin(), page.end());
    if (range.direction == Direction::backward) {
      range.to = page.back().seq - 1;
    } else if (page.back().seq == last_seq) {
      break;
    } else {
      range.from = page.back().seq + 1;
    }
  }
  return all;
}

std::vector<Seq> Subject::numbers(const Scope& conversation, RecordRange range) {
  std::vector<Seq> all;
  for (const StoredRecord& stored : records(conversation, range)) all.push_back(stored.seq);
  return all;
}

std::vector<StateEntry> Subject::entries(const Scope& scope, KeyRange range) {
  std::vector<StateEntry> all;
  for (std::vector<StateEntry> page; !(page = await(store->list_state(scope, range))).empty();) {
    EXPECT(page.size() <= range.limit);
    all.insert(all.end(), page.begin(), page.end());
    range.after = page.back().key;
  }
  return all;
}

std::vector<Scope> Subject::scopes(const Scope& within, std::size_t page) {
  std::vector<Scope> all;
  std::optional<Scope> after;
  for (std::vector<Scope> found; !(found = await(store->list(within, after, page))).empty();) {
    EXPECT(found.size() <= page);
    all.insert(all.end(), found.begin(), found.end());
    after = found.back();
  }
  return all;
}

void Subject::reopen() {
  run(store->close());
  store.reset();
  store = open(Access::write);
}

std::optional<Error> failure_of(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  return std::nullopt;
}

std::optional<Errc> code_of(const std::function<void()>& call) {
  const auto failure = failure_of(call);
  return failure ? std::optional(failure->code()) : std::nullopt;
}

StoredRecord record(Seq seq, const std::string& text) {
  return {seq, R"({"seq":)" + std::to_string(seq) + R"(,"text":)" + json_string(text) + "}"};
}

Append appending(const Scope& conversation, Seq follows, Seq count, const std::string& text) {
  Append append{conversation, follows};
  for (Seq seq = follows + 1; seq <= follows + count; ++seq) append.records.push_back(record(seq, text));
  return append;
}

std::string json_string(const std::string& text) {
  std::string json;
  append_json_string(json, text);
  return json;
}

}  // namespace confab::testing
