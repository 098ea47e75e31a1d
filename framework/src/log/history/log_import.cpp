#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "base/strings.hpp"
#include "log/conversations/indexing.hpp"
#include "log/files/bytes.hpp"
#include "log/files/uses.hpp"
#include "log/history/draft.hpp"
#include "log/history/import.hpp"
#include "log/history/log_reader.hpp"
#include "log/history/logged_files.hpp"
#include "log/transcript/keys.hpp"
#include "log/transcript/reader.hpp"

namespace confab {
namespace {

/// Makes closed turns of a log's messages.
class TurnMaker {
 public:
  /// Carries on after the record `seq`, of turn `turn`. `time` serves until a message has one.
  TurnMaker(std::string owner, Seq seq, std::uint64_t turn, Time time)
      : owner_(std::move(owner)), seq_(seq), turn_(turn), time_(time) {}

  /// Appends the records that the spool's next turn makes to `records`, leaving the spool on the turn after it.
  /// Returns whether there is one.
  bool take_turn(LogSpool& spool, std::vector<Record>& records) {
    // A log with hardly any user messages must not become one turn that has to be held in memory.
    constexpr std::size_t max_records = 10'000;
    if (!current_) current_ = spool.message();
    ++turn_;
    time_ = current_->time.value_or(time_);
    add(records, TurnStart{});
    do {
      add_message(records);
      digest_ = spool.digest_so_far();
      current_ = spool.advance() ? std::optional(spool.message()) : std::nullopt;
    } while (current_ && current_->message.role() != Role::user &&
             (records.size() < max_records || current_->message.role() == Role::tool));
    add(records, TurnEnd{.why = "imported"});
    return current_.has_value();
  }

  /// For a message that is stored already, whose time serves those after it.
  void pass(const LogMessage& message) { time_ = message.time.value_or(time_); }

  /// The state entry which says that the log is stored as far as it has been taken.
  [[nodiscard]] StateEntry mark() const { return {keys::imported_prefix + digest_, fmt::to_string(seq_)}; }

 private:
  void add(std::vector<Record>& records, Record::Body body) {
    records.push_back({.seq = ++seq_, .turn = turn_, .time = time_, .body = std::move(body)});
  }

  void add_message(std::vector<Record>& records) {
    time_ = current_->time.value_or(time_);
    MessageFields fields = current_->message.fields();
    if (fields.role == Role::user && fields.author.empty()) fields.author = owner_;
    fields.seq = seq_ + 1;
    fields.turn = turn_;
    fields.time = time_;
    add(records, Message(std::move(fields)));
  }

  std::string owner_;
  Seq seq_;
  std::uint64_t turn_;
  Time time_;
  std::optional<LogMessage> current_;
  std::string digest_;
};

/// Stores one conversation of a log.
class LogImport {
 public:
  LogImport(Environment& environment, Store& store, Scope target, ChatLog& log, const ImportOptions& options,
            ImportTally& tally)
      : environment_(environment),
        store_(store),
        target_(std::move(target)),
        spool_(log.messages),
        start_(spool_.first_time().value_or(log.time.value_or(options.now))),
        options_(options),
        tally_(tally) {}

  /// Returns why it was refused, if it was.
  Task<std::optional<std::string>> run() {
    if (co_await clear_name(store_, target_)) {
      Draft draft(environment_, store_, target_);
      co_await draft.complete(fill(draft));
      count_written(spool_.size());
      co_return std::nullopt;
    }
    std::uint64_t present = co_await count_marked();
    if (present < spool_.size()) present = std::max(present, co_await count_matching());
    if (present == spool_.size()) {
      ++tally_.unchanged;
      co_return std::nullopt;
    }
    if (!options_.append && co_await store_.revision(target_) != 0) {
      co_return fmt::format(
          "{} already exists and differs from this log; add its {} new messages with --append, or "
          "import it under another id",
          describe(target_), spool_.size() - present);
    }
    if (co_await has_open_turn()) {
      co_return fmt::format("{} has an open turn; finish it with `confab resume`, then import again",
                            describe(target_));
    }
    co_await append_after(present);
    count_written(spool_.size() - present);
    co_return std::nullopt;
  }

 private:
  void count_written(std::uint64_t messages) {
    ++tally_.written;
    tally_.messages += messages;
  }

  void report(const std::vector<Record>& turn) {
    stored_ += turn.size() - 2;
    options_.progress("messages stored", tally_.messages + stored_);
  }

  /// Leaves references in the turn's messages.
  Task<NewBytes> take_files(std::vector<Record>& turn) {
    NewBytes files;
    for (Record& record : turn) {
      if (record.as<Message>() == nullptr) continue;
      record.body = with_references(*record.as<Message>(), files);
      if (!files.empty())
        record.body =
            co_await without_missing_files(store_, target_, *record.as<Message>(), files, tally_.missing_files);
    }
    co_return files;
  }

  Task<> keep_file(std::string digest, FileBytes bytes) {
    if (bytes) co_await keep_bytes(store_, target_, std::move(digest), std::move(bytes));
  }

  Task<> fill(Draft& draft) {
    TurnMaker maker(target_.owner, 0, 0, start_);
    spool_.rewind();
    std::vector<Record> turn;
    for (bool more = spool_.advance(); more; turn.clear()) {
      more = maker.take_turn(spool_, turn);
      const NewBytes files = co_await take_files(turn);
      for (const Record& record : turn) co_await draft.add(encode_record(record), record);
      co_await draft.add_files([&](const FileReference& one) { return keep_file(one.digest, files.at(one.digest)); });
      report(turn);
    }
    co_await draft.add(maker.mark());
  }

  /// How many of the log's first messages an earlier import stored here, wherever in the conversation that was.
  Task<std::uint64_t> count_marked() {
    std::set<std::string> digests;
    StateReader marks(store_, target_, keys::imported_prefix);
    while (const StateEntry* mark = co_await marks.next())
      digests.insert(mark->key.substr(keys::imported_prefix.size()));
    if (digests.contains(spool_.digest()) || digests.contains(spool_.older_digest())) co_return spool_.size();
    std::uint64_t marked = 0;
    spool_.rewind();
    for (std::uint64_t count = 1; !digests.empty() && spool_.advance(); ++count) {
      if (digests.contains(spool_.digest_so_far()) || digests.contains(spool_.older_digest_so_far())) marked = count;
    }
    co_return marked;
  }

  /// How many messages the log and the conversation share, if either is the start of the other; else 0.
  Task<std::uint64_t> count_matching() {
    const SeqRanges retracted = co_await read_retracted(store_, target_, last_seq);
    std::uint64_t matching = 0;
    spool_.rewind();
    RecordReader records(store_, target_);
    while (const StoredRecord* stored = co_await records.next()) {
      const Record record = decode_record(*stored);
      const auto* message = record.as<Message>();
      if (message == nullptr || retracted.contains(record.seq)) continue;
      if (!spool_.advance()) break;
      const LogMessage logged = spool_.message();
      // The first release stored images within their messages.
      NewBytes unused;
      if (logged.message.role() != message->role() ||
          with_references(logged.message, unused).parts() != with_references(*message, unused).parts() ||
          logged.time.value_or(record.time) != record.time) {
        co_return 0;
      }
      options_.progress("messages compared", ++matching);
    }
    co_return matching;
  }

  Task<bool> has_open_turn() {
    RecordReader records(store_, target_, {.direction = Direction::backward});
    while (const StoredRecord* stored = co_await records.next()) {
      const Record record = decode_record(*stored);
      if (record.as<TurnStart>() != nullptr) co_return true;
      if (record.as<TurnEnd>() != nullptr) break;
    }
    co_return false;
  }

  /// Each batch holds whole turns and the mark of how far it reaches, so after a crash a second run carries on.
  Task<> append_after(std::uint64_t present) {
    const Seq revision = co_await store_.revision(target_);
    const auto newest = co_await store_.read(target_, {.direction = Direction::backward, .limit = 1});
    const std::optional<std::string> saved = co_await store_.read_state(target_, keys::checkpoint);
    Checkpoint checkpoint = saved ? Checkpoint::decode(*saved) : Checkpoint();
    // What a log without times has gained since its last import is not as old as its start.
    const Time time = present > 0 && !spool_.first_time() ? options_.now : start_;
    TurnMaker maker(target_.owner, revision, newest.empty() ? 0 : decode_record(newest.front()).turn, time);
    Batch batch{.append = {.conversation = target_, .follows = revision}};
    std::optional<std::string> earlier_mark;

    spool_.rewind();
    for (std::uint64_t skipped = 0; skipped < present && spool_.advance(); ++skipped) maker.pass(spool_.message());
    std::vector<Record> turn;
    for (bool more = spool_.advance(); more; turn.clear()) {
      more = maker.take_turn(spool_, turn);
      std::vector<FileHold> holds;
      for (const auto& [digest, bytes] : co_await take_files(turn)) {
        if (!bytes && !co_await has_bytes(store_, target_, digest)) continue;
        holds.push_back(co_await hold_file(environment_, store_, target_, digest));
        co_await keep_file(digest, bytes);
      }
      for (const Record& record : turn) {
        checkpoint.apply(record);
        batch.add(encode_record(record));
        if (const auto* message = record.as<Message>()) add_file_references(target_, *message, batch.append.state);
      }
      report(turn);
      if (more && !batch.is_full() && holds.empty()) continue;
      const StateEntry mark = maker.mark();
      if (earlier_mark) batch.add(StateWrite{target_, *earlier_mark, std::nullopt});
      earlier_mark = mark.key;
      batch.add(StateWrite{target_, mark.key, mark.value});
      batch.add(StateWrite{target_, keys::checkpoint, checkpoint.encode()});
      add_index_writes(batch.append);
      co_await batch.write(store_);
    }
  }

  Environment& environment_;
  Store& store_;
  Scope target_;
  LogSpool& spool_;
  /// Of the messages before the first that has a time.
  Time start_;
  const ImportOptions& options_;
  ImportTally& tally_;
  std::uint64_t stored_ = 0;
};

/// Gives the conversations of one file their names, the same ones on every run.
class Namer {
 public:
  Namer(Store& store, const ImportOptions& options) : store_(store), options_(options) {}

  Task<Scope> name(const ChatLog& log) {
    Scope scope{options_.bot, log.user.value_or(options_.user.value_or("local")), log.conversation.value_or("")};
    if (log.conversation) co_return scope;
    if (!log.is_bare && !options_.conversation && log.messages.older_digest() != log.messages.digest()) {
      scope.conversation = make_id(log.messages.older_digest());
      if (co_await store_.revision(scope) != 0) co_return scope;
    }
    scope.conversation = log.is_bare ? options_.conversation.value_or("default") : make_id(log.messages.digest());
    co_return scope;
  }

 private:
  std::string make_id(const std::string& digest) {
    // An id made from the content stays when lines are added, removed or sorted.
    constexpr std::size_t digits = 16;
    const std::string stem = options_.conversation.value_or("import-" + digest.substr(0, digits));
    const std::uint64_t uses = ++uses_[stem];
    std::string id = uses == 1 ? stem : fmt::format("{}-{}", stem, uses);
    check_id("conversation id", id);
    return id;
  }

  Store& store_;
  const ImportOptions& options_;
  std::unordered_map<std::string, std::uint64_t> uses_;
};

}  // namespace

Task<> import_chat_log(Environment& environment, Store& store, JsonScanner& scanner, const ImportOptions& options,
                       ImportTally& tally) {
  ChatLogReader reader(scanner, options.progress);
  Namer namer(store, options);
  while (std::optional<ChatLog> log = co_await reader.next()) {
    tally.system_messages += log->system_messages;
    tally.foreign_parts += log->foreign_parts;
    if (log->messages.size() == 0) continue;
    if (options.conversation && log->conversation && log->conversation != options.conversation) ++tally.self_named;
    const Scope target = co_await namer.name(*log);
    LogImport importing(environment, store, target, *log, options, tally);
    std::optional<std::string> refusal;
    co_await options.exclusively(target, [&]() -> Task<> { refusal = co_await importing.run(); });
    if (refusal) {
      ++tally.refused;
      options.on_refused(scanner.error_at(log->line, *refusal, Errc::already_exists));
    }
  }
}

}  // namespace confab
