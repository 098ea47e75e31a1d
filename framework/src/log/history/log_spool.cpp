#include "log/history/log_spool.hpp"

#include <sstream>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "log/history/temporary_file.hpp"
#include "log/transcript/record.hpp"

namespace confab {
namespace {

// A line is the two digests so far, one of these marks, and the message as a record.
constexpr std::size_t digest_digits = 32;
constexpr std::size_t mark_at = 2 * digest_digits;
constexpr char timed = 'T';
constexpr char untimed = '-';

constexpr std::uint64_t memory_bytes = 2 * limits::mib;

std::string spool_entry(const Message& message, std::optional<Time> time) {
  const Record record{.seq = 1, .turn = 1, .time = time.value_or(Time()), .body = message};
  return (time ? timed : untimed) + encode_record(record).json;
}

}  // namespace

LogSpool::LogSpool() : lines_(std::make_unique<std::stringstream>()) {}
LogSpool::LogSpool(LogSpool&&) noexcept = default;
LogSpool& LogSpool::operator=(LogSpool&&) noexcept = default;
LogSpool::~LogSpool() = default;

void LogSpool::add(const LogMessage& message) {
  const std::string entry = spool_entry(message.message, message.time);
  const bool reads_as_before = message.has_time_key || !message.time;
  const bool has_one_digest = reads_as_before && older_digest_ == digest_;
  digest_ = confab::digest(digest_ + entry, digest_digits);
  if (has_one_digest) {
    older_digest_ = digest_;
  } else {
    older_digest_ =
        confab::digest(older_digest_ + (reads_as_before ? entry : spool_entry(message.message, {})), digest_digits);
  }
  *lines_ << digest_ << older_digest_ << entry << '\n';
  if (bytes_ <= memory_bytes && bytes_ + entry.size() > memory_bytes) {
    std::unique_ptr<std::iostream> file = open_temporary_file();
    *file << lines_->rdbuf();
    lines_ = std::move(file);
  }
  if (!*lines_) throw temporary_file_error();
  bytes_ += entry.size();
  ++size_;
  if (!first_time_) first_time_ = message.time;
}

void LogSpool::rewind() {
  lines_->clear();
  if (!lines_->flush() || !lines_->seekg(0)) throw temporary_file_error();
}

bool LogSpool::advance() {
  std::getline(*lines_, line_);
  if (lines_->bad()) throw temporary_file_error();
  return !lines_->fail();
}

LogMessage LogSpool::message() const {
  const Record record = decode_record({1, line_.substr(mark_at + 1)});
  return {*record.as<Message>(), line_[mark_at] == timed ? std::optional(record.time) : std::nullopt};
}

std::string LogSpool::digest_so_far() const { return line_.substr(0, digest_digits); }
std::string LogSpool::older_digest_so_far() const { return line_.substr(digest_digits, digest_digits); }

}  // namespace confab
