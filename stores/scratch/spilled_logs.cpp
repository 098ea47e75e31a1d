#include "scratch/spilled_logs.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <confab/error.hpp>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <system_error>

#include "common/engine.hpp"

namespace confab::stores {
namespace {

constexpr std::size_t spilled_chunk_bytes = std::size_t{16} << 10;
constexpr std::size_t most_unspilled_bytes = std::size_t{2} << 20;

/// A record's number and size.
using SpilledHead = std::array<std::uint64_t, 2>;

[[noreturn]] void refuse_temporary_folder(const std::error_code& cause) {
  throw Error(Errc::store_failed,
              fmt::format("cannot use a temporary file: {}; set TMPDIR to a folder with room", cause.message()));
}

int open_unnamed_file() {
  std::error_code failure;
  std::string path = std::filesystem::temp_directory_path(failure) / "confab-scratch-XXXXXX";
  if (failure) refuse_temporary_folder(failure);
  const int file = ::mkostemp(path.data(), O_CLOEXEC);
  if (file < 0) refuse_temporary_folder({errno, std::generic_category()});
  ::unlink(path.c_str());
  return file;
}

/// `move` is `pread` or `pwrite`.
template <class Move>
void move_all_bytes(Move move, int file, std::string& bytes, std::uint64_t offset) {
  for (std::size_t done = 0; done < bytes.size();) {
    const ssize_t moved = move(file, &bytes[done], bytes.size() - done, static_cast<off_t>(offset + done));
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) refuse_temporary_folder({moved < 0 ? errno : EIO, std::generic_category()});
    done += static_cast<std::size_t>(moved);
  }
}

}  // namespace

SpilledLogs::~SpilledLogs() {
  if (file_ >= 0) ::close(file_);
}

void SpilledLogs::add(const std::string& log, const std::vector<StoredRecord>& records) {
  if (bytes_in_memory_ > most_unspilled_bytes) spill();
  std::vector<Chunk>& chunks = logs_[log];
  for (const StoredRecord& record : records) {
    if (chunks.empty() || chunks.back().bytes.empty() || chunks.back().bytes.size() > spilled_chunk_bytes)
      chunks.emplace_back();
    const SpilledHead head{record.seq, record.json.size()};
    chunks.back().bytes.append(reinterpret_cast<const char*>(head.data()), sizeof(head)).append(record.json);
    chunks.back().last = record.seq;
    bytes_in_memory_ += sizeof(head) + record.json.size();
  }
}

void SpilledLogs::spill() {
  if (file_ < 0) file_ = open_unnamed_file();
  for (auto& [name, chunks] : logs_) {
    auto chunk = std::ranges::partition_point(chunks, [](const Chunk& one) { return one.bytes.empty(); });
    for (; chunk != chunks.end(); ++chunk) {
      move_all_bytes(::pwrite, file_, chunk->bytes, file_size_);
      chunk->size = chunk->bytes.size();
      chunk->offset = std::exchange(file_size_, file_size_ + chunk->size);
      bytes_in_memory_ -= chunk->size;
      std::string().swap(chunk->bytes);
    }
  }
}

std::vector<StoredRecord> SpilledLogs::records_in(const Chunk& chunk, const RecordRange& range) const {
  std::string fetched(chunk.size, '\0');
  move_all_bytes(::pread, file_, fetched, chunk.offset);
  std::vector<StoredRecord> records;
  for (std::string_view rest = chunk.bytes.empty() ? fetched : chunk.bytes; !rest.empty();) {
    SpilledHead head{};
    std::memcpy(head.data(), rest.data(), sizeof(head));
    const auto [seq, size] = head;
    if (seq >= range.from && seq <= range.to) records.push_back({seq, std::string(rest.substr(sizeof(head), size))});
    rest.remove_prefix(sizeof(head) + size);
  }
  if (range.direction == Direction::backward) std::ranges::reverse(records);
  return records;
}

std::vector<StoredRecord> SpilledLogs::read(const std::string& log, const RecordRange& range) const {
  const auto found = logs_.find(log);
  if (found == logs_.end()) return {};
  const std::vector<Chunk>& chunks = found->second;
  auto first = std::ranges::lower_bound(chunks, range.from, {}, &Chunk::last);
  auto end = std::ranges::lower_bound(chunks, range.to, {}, &Chunk::last);
  if (end != chunks.end()) ++end;
  Page<StoredRecord> page(range.limit);
  while (first < end) {
    for (StoredRecord& record : records_in(range.direction == Direction::forward ? *first++ : *--end, range)) {
      const std::size_t size = record.json.size();
      if (!page.add(std::move(record), size)) return page.take();
    }
  }
  return page.take();
}

void SpilledLogs::erase(const KeySpan& span) {
  for (auto log = logs_.lower_bound(span.from); log != logs_.end() && log->first < span.below; log = logs_.erase(log)) {
    for (const Chunk& chunk : log->second) bytes_in_memory_ -= chunk.bytes.size();
  }
  if (logs_.empty()) file_size_ = 0;
}

}  // namespace confab::stores
