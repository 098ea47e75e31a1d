#include "log/search/indexing.hpp"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include "base/quick.hpp"
#include "log/conversations/conversations.hpp"
#include "log/conversations/end_users.hpp"
#include "log/conversations/file_scopes.hpp"
#include "log/files/texts.hpp"
#include "log/search/date_words.hpp"
#include "log/search/document_words.hpp"
#include "log/search/words.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// What a partial catch-up takes at most, however long the messages are.
constexpr std::size_t most_partial_bytes = std::size_t{4} << 20;
/// Roughly what an entry or an update takes beside its words.
constexpr std::size_t overhead_bytes = 64;

std::string words_of(std::string_view text, Time time, const std::string& marker) {
  std::string words = date_words_of(time, marker);
  if (!marker.empty()) words += ' ' + marker;
  split_words(text, TextKind::message, [&words](const Word& word) {
    if (words.size() + 1 + word.folded.size() > max_entry_bytes) return false;
    words += ' ';
    words += word.folded;
    return true;
  });
  return words;
}

/// Turns records into updates, and sends those in batches.
class Feeder {
 public:
  Feeder(Store& store, SearchIndex& index, std::size_t batch_bytes, std::size_t most_bytes)
      : store_(store), index_(index), batch_bytes_(batch_bytes), bytes_left_(most_bytes) {}

  /// Returns false once the index has passed over an update, or `most_bytes` have been sent.
  Task<bool> feed_all(const std::vector<SearchIndex::Lag>& lags) {
    for (const SearchIndex::Lag& lag : lags) {
      try {
        if (co_await prepare(lag.conversation) && !co_await feed(lag)) co_return false;
      } catch (const Error& error) {
        if (is_flushing_) throw;
        pass_over_damage(lag.conversation, error, on_damage);
        // It stays behind, and so is taken up once it has been mended.
        if (!batch_.empty() && batch_.back().conversation == lag.conversation) batch_.pop_back();
      }
      if (bytes_ >= batch_bytes_ && !co_await flush()) co_return false;
    }
    co_return co_await flush();
  }
  [[nodiscard]] bool is_spent() const { return bytes_left_ == 0; }

  std::function<void(std::size_t)> on_batch;
  OnDamage on_damage;

 private:
  /// Returns false for one that is still being written.
  Task<bool> prepare(const Scope& scope) {
    if (holds_bytes(scope)) co_return true;
    if (is_text_scope(scope)) {
      const std::optional<TextFacts> facts = co_await read_text_facts(store_, scope);
      name_ = facts ? facts->name : std::string();
      marker_ = marker_of(end_user_of_text(scope));
      co_return facts.has_value();
    }
    if (co_await is_draft(store_, scope)) co_return false;
    marker_ = marker_of(co_await end_user_of(store_, scope));
    co_return true;
  }

  Task<bool> feed(const SearchIndex::Lag& lag) {
    start(lag, lag.indexed);
    if (holds_bytes(lag.conversation)) co_return true;
    RecordReader records(store_, lag.conversation,
                         {.from = lag.indexed + 1, .to = lag.revision, .limit = batch_bytes_ / 512});
    while (const StoredRecord* stored = co_await records.next()) {
      add(*stored);
      if (bytes_ < batch_bytes_) continue;
      batch_.back().through = stored->seq;
      if (!co_await flush()) co_return false;
      start(lag, stored->seq);
    }
    co_return true;
  }

  Task<bool> flush() {
    bytes_left_ -= std::min(bytes_left_, std::exchange(bytes_, 0));
    const std::vector<SearchIndex::Update> batch = std::exchange(batch_, {});
    is_flushing_ = true;
    const bool took_all = batch.empty() || co_await index_.add(batch);
    is_flushing_ = false;
    const auto size = [](const SearchIndex::Update& update) { return update.entries.size(); };
    if (on_batch) on_batch(std::transform_reduce(batch.begin(), batch.end(), std::size_t{0}, std::plus(), size));
    co_return took_all&& bytes_left_ > 0;
  }

  void start(const SearchIndex::Lag& lag, Seq follows) {
    batch_.push_back(
        {.conversation = lag.conversation, .follows = follows, .through = lag.revision, .stamp = lag.stamp});
    bytes_ += overhead_bytes;
  }

  void add(const StoredRecord& stored) {
    // Decoding costs far more than reading, and half of all records are of other kinds.
    const auto mentions = [&stored](std::string_view text) { return stored.json.find(text) != std::string::npos; };
    if (!mentions(R"("message")") && !mentions(R"("retraction")")) return;
    const Record record = decode_record(stored);
    SearchIndex::Update& update = batch_.back();
    if (const auto* retraction = record.as<Retraction>()) {
      while (!update.entries.empty() && update.entries.back().seq >= retraction->from) update.entries.pop_back();
      update.retracted_from = std::min(retraction->from, update.retracted_from.value_or(last_seq));
    } else if (const auto* message = record.as<Message>()) {
      std::string words = is_text_scope(update.conversation) ? words_of_passage(update.conversation, *message)
                                                             : words_of_message(*message, record.time);
      if (words.empty()) return;
      bytes_ += overhead_bytes + words.size();
      update.entries.push_back({record.seq, std::move(words)});
    }
  }

  [[nodiscard]] std::string words_of_passage(const Scope& text, const Message& passage) const {
    std::string words = marker_;
    add_words(kind_of_text(text), title_of_passage(name_, passage) + passage.text(), words);
    return words;
  }

  /// A file's name is here, since each message that brings the same bytes may give another.
  [[nodiscard]] std::string words_of_message(const Message& message, Time time) const {
    const TextOf text(message);
    std::string words =
        message.role() == Role::tool || text.view().empty() ? std::string() : words_of(text.view(), time, marker_);
    for (const Attachment* file : documents_in(message)) {
      if (words.empty()) words = marker_;
      add_words(WordsOf::file_name, file->name, words);
    }
    return words;
  }

  Store& store_;
  SearchIndex& index_;
  std::size_t batch_bytes_;
  std::size_t bytes_left_;
  /// Of the conversation or document that is being fed.
  std::string marker_;
  std::string name_;
  std::vector<SearchIndex::Update> batch_;
  std::size_t bytes_ = 0;
  /// A failure is then the index's own.
  bool is_flushing_ = false;
};

Task<> put_latest_first(Store& store, std::vector<SearchIndex::Lag>& lags) {
  // With more conversations than this, looking at each would itself be a wait.
  constexpr std::size_t most_dated = 4096;
  if (lags.size() < 2 || lags.size() > most_dated) co_return;
  std::vector<RecordRead> reads;
  reads.reserve(lags.size());
  for (const SearchIndex::Lag& lag : lags) {
    // Files count as oldest, so that a long one keeps no conversation waiting.
    if (!is_file_scope(lag.conversation))
      reads.push_back({lag.conversation, {.direction = Direction::backward, .limit = 1}});
  }
  if (reads.empty()) co_return;
  const std::vector<std::vector<StoredRecord>> pages = co_await read_each_undamaged(store, reads, ignore_damage);
  std::map<Scope, Time> times;
  for (std::size_t at = 0; at < pages.size(); ++at) {
    try {
      if (!pages[at].empty()) times[reads[at].conversation] = decode_record(pages[at].front()).time;
    } catch (const Error& error) {
      pass_over_damage(reads[at].conversation, error, ignore_damage);
    }
  }
  std::ranges::sort(lags, std::greater(), [&](const SearchIndex::Lag& lag) { return times[lag.conversation]; });
}

void put_files_last(std::vector<SearchIndex::Lag>& lags) {
  const auto is_of_file = [](const SearchIndex::Lag& lag) { return is_file_scope(lag.conversation); };
  std::vector<SearchIndex::Lag> files;
  std::ranges::copy_if(lags, std::back_inserter(files), is_of_file);
  std::erase_if(lags, is_of_file);
  lags.insert(lags.end(), files.begin(), files.end());
}

Seq records_behind(const SearchIndex::Lag& lag) {
  return holds_bytes(lag.conversation) ? 0 : lag.revision - lag.indexed;
}

/// Whole conversations while they fit, and then the start of one that does not.
std::vector<SearchIndex::Lag> first_records_of(const std::vector<SearchIndex::Lag>& lags, Seq left) {
  std::vector<SearchIndex::Lag> chosen;
  const SearchIndex::Lag* too_long = nullptr;
  for (const SearchIndex::Lag& lag : lags) {
    if (records_behind(lag) <= left) {
      left -= records_behind(chosen.emplace_back(lag));
    } else if (too_long == nullptr) {
      too_long = &lag;
    }
  }
  if (too_long != nullptr && left > 0) chosen.emplace_back(*too_long).revision = too_long->indexed + left;
  return chosen;
}

}  // namespace

Task<> catch_up(Store& store, SearchIndex& index, const Scope& within, std::size_t batch_bytes,
                std::function<void(std::size_t)> on_batch, OnDamage on_damage) {
  // Each try that fails is someone else's progress, so this bound is only for an index that misbehaves.
  constexpr int max_tries = 1000;
  for (int tries = 0; tries < max_tries; ++tries) {
    Feeder feeder(store, index, batch_bytes, std::numeric_limits<std::size_t>::max());
    feeder.on_batch = on_batch;
    feeder.on_damage = on_damage;
    if (co_await feeder.feed_all(co_await index.lagging(within))) co_return;
  }
  throw Error(Errc::store_conflict, "the history kept changing while it was being indexed; search again");
}

Task<> despite_restarts(std::function<Task<>()> work) {
  constexpr int max_tries = 4;
  for (int tries = 1;; ++tries) {
    try {
      co_return co_await work();
    } catch (const Error& error) {
      if (error.code() != Errc::store_conflict || tries == max_tries) throw;
    }
  }
}

Task<bool> catch_up_partly(Store& store, SearchIndex& index, const Scope& within, Seq most_records,
                           const Spared& spared) {
  // An erasure, or another turn that is indexing, may come in between.
  constexpr int max_tries = 4;
  for (int tries = 0; tries < max_tries; ++tries) {
    std::vector<SearchIndex::Lag> lags = co_await index.lagging(within);
    std::erase_if(lags, [&spared](const SearchIndex::Lag& lag) {
      return lag.conversation == spared.conversation && lag.indexed >= spared.from;
    });
    const Seq behind = std::transform_reduce(lags.begin(), lags.end(), Seq{0}, std::plus(), records_behind);
    if (behind > most_records) {
      co_await put_latest_first(store, lags);
      lags = first_records_of(lags, most_records);
    }
    put_files_last(lags);
    Feeder feeder(store, index, most_partial_bytes / 16, most_partial_bytes);
    feeder.on_damage = ignore_damage;
    if (co_await feeder.feed_all(lags)) co_return behind <= most_records;
    if (feeder.is_spent() || behind > most_records) break;
  }
  co_return false;
}

}  // namespace confab
