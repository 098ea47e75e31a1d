#include "log/foreign/turn_writer.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "log/conversations/indexing.hpp"
#include "log/conversations/listing.hpp"
#include "log/conversations/titles.hpp"
#include "log/files/uses.hpp"
#include "log/transcript/keys.hpp"

namespace confab::foreign {

TurnWriter::TurnWriter(Environment& environment, Store& store, const Scope& conversation, std::string title,
                       Ledger& ledger, const ImportOptions& options, ImportTally& tally)
    : store_(store),
      conversation_(conversation),
      title_(std::move(title)),
      ledger_(ledger),
      tally_(tally),
      files_(environment, store, conversation, options.files) {}

Task<> TurnWriter::begin() {
  seq_ = co_await store_.revision(conversation_);
  batch_.append = {.conversation = conversation_, .follows = seq_};
  if (seq_ != 0) {
    const ConversationInfo info = co_await read_heading(store_, conversation_);
    if (info.has_open_turn || info.is_parked) {
      throw Error(Errc::already_exists,
                  fmt::format("{} has an unfinished turn; finish it with `confab {}`, then import again",
                              describe(conversation_), info.is_parked ? "approve` or `confab deny" : "resume"));
    }
    turn_ = info.turns;
    if (co_await read_given_title(store_, conversation_) == title_) title_.clear();
    if (const auto saved = co_await store_.read_state(conversation_, keys::checkpoint))
      checkpoint_ = Checkpoint::decode(*saved);
  }
  has_begun_ = true;
}

Task<> TurnWriter::add(Said said, Time time, Mark mark, bool keeps_place) {
  // Replies that no user's message interrupts must not become one turn that has to be held in memory.
  constexpr std::size_t max_turn_messages = 1000;
  constexpr std::size_t max_turn_bytes = 8 * limits::mib;
  const bool has_words = !is_blank(said.text);
  if (said.text.size() + said.speaker.size() > limits::message_bytes || (!has_words && said.files.empty())) {
    ++tally_.skipped[has_words ? Skipped::too_long : Skipped::empty_messages];
    co_return;
  }
  if (said.role == Role::user || messages_.size() == max_turn_messages || turn_bytes_ > max_turn_bytes)
    co_await end_turn();

  std::vector<Part> files;
  for (FileSource& source : said.files) {
    turn_bytes_ += source.bytes ? source.bytes->size() : 0;
    if (files.size() == limits::files_per_message) {
      ++tally_.skipped[Skipped::other_media];
    } else if (std::optional<Part> part = co_await files_.add(std::move(source), tally_.skipped)) {
      files.push_back(std::move(*part));
    }
  }
  if (!has_words && files.empty()) {
    if (!keeps_place || said.role != Role::user) co_return;
    said.text = "[A file was here, which was not imported.]";
  }
  if (!has_begun_) co_await begin();

  MessageFields& message = messages_.emplace_back(MessageFields{.role = said.role, .time = time});
  if (said.role == Role::user) message.author = said.author.empty() ? conversation_.owner : said.author;
  if (!said.speaker.empty()) said.text = fmt::format("{}: {}", said.speaker, said.text);
  turn_bytes_ += said.text.size();
  if (!is_blank(said.text)) message.parts.emplace_back(Text{std::move(said.text)});
  message.parts.insert(message.parts.end(), files.begin(), files.end());
  marks_.push_back(mark);
  ++tally_.messages;
  tally_.files += files.size();
}

void TurnWriter::add_record(Time time, Record::Body body) {
  const Record record{.seq = ++seq_, .turn = turn_, .time = time, .body = std::move(body)};
  if (checkpoint_.apply(record)) has_new_checkpoint_ = true;
  batch_.add(encode_record(record));
  if (const auto* message = record.as<Message>()) add_file_references(conversation_, *message, batch_.append.state);
}

Task<> TurnWriter::end_turn() {
  if (messages_.empty()) co_return;
  const std::vector<FileHold> holds = co_await files_.store(messages_);
  ++turn_;
  Time time = messages_.front().time;
  add_record(time, TurnStart{});
  Seq record = seq_;
  for (const Mark mark : std::exchange(marks_, {})) ledger_.add(mark, ++record);
  for (MessageFields& message : std::exchange(messages_, {})) {
    message.seq = seq_ + 1;
    message.turn = turn_;
    time = message.time;
    add_record(time, Message(std::move(message)));
  }
  if (!title_.empty()) {
    add_record(time, title_annex(std::exchange(title_, {})));
    batch_.add(mark_title(conversation_, seq_));
  }
  add_record(time, TurnEnd{.why = "imported"});
  turn_bytes_ = 0;
  if (batch_.is_full() || !holds.empty()) co_await write();
}

Task<> TurnWriter::write() {
  ledger_.write_to(batch_);
  if (std::exchange(has_new_checkpoint_, false))
    batch_.add(StateWrite{conversation_, keys::checkpoint, checkpoint_.encode()});
  add_index_writes(batch_.append);
  co_await batch_.write(store_);
}

Task<bool> TurnWriter::finish() {
  co_await end_turn();
  co_await write();
  co_return has_begun_;
}

}  // namespace confab::foreign
