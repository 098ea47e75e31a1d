#include "rocksdb/log_check.hpp"

#include <fmt/format.h>
#include <rocksdb/file_checksum.h>

#include <algorithm>
#include <bit>
#include <boost/endian/conversion.hpp>
#include <confab/error.hpp>
#include <string>
#include <string_view>

namespace confab::stores {
namespace {

// A log is blocks of fragments: a checksum of 4 bytes, a length of 2, a type, and a part of a commit.
constexpr std::size_t log_block_bytes = 32 * 1024;
constexpr std::size_t fragment_header_bytes = 7;
/// An opening may write such a header alone, numbered after a commit that a power cut can still tear.
constexpr std::size_t commit_header_bytes = 12;
enum class FragmentType : std::uint8_t { whole = 1, first, middle, last };

struct Fragment {
  std::size_t bytes = 0;
  /// If it starts a commit that holds anything.
  std::optional<std::uint64_t> sequence;
};

const unsigned char* as_octets(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::uint32_t fragment_checksum(std::string_view bytes) {
  const auto crc32c = rocksdb::GetFileChecksumGenCrc32cFactory()->CreateFileChecksumGenerator({});
  crc32c->Update(bytes.data(), bytes.size());
  crc32c->Finalize();
  constexpr std::uint32_t mask = 0xa282ead8;
  return std::rotr(boost::endian::load_big_u32(as_octets(crc32c->GetChecksum())), 15) + mask;
}

/// The one at the start of `rest`, if it is sound.
std::optional<Fragment> read_fragment(std::string_view rest) {
  const auto type = static_cast<FragmentType>(rest[fragment_header_bytes - 1]);
  const std::size_t length = boost::endian::load_little_u16(as_octets(rest) + 4);
  if (type < FragmentType::whole || type > FragmentType::last || fragment_header_bytes + length > rest.size() ||
      boost::endian::load_little_u32(as_octets(rest)) !=
          fragment_checksum(rest.substr(fragment_header_bytes - 1, length + 1))) {
    return std::nullopt;
  }
  Fragment fragment{.bytes = fragment_header_bytes + length};
  const bool is_empty_commit = type == FragmentType::whole && length == commit_header_bytes;
  if (type <= FragmentType::first && !is_empty_commit) {
    const bool holds_number = length >= sizeof(std::uint64_t);
    fragment.sequence = holds_number ? boost::endian::load_little_u64(as_octets(rest) + fragment_header_bytes) : 0;
  }
  return fragment;
}

}  // namespace

LogCheck::LogCheck(Files& files, const std::vector<Path>& logs) {
  std::string buffer(log_block_bytes, '\0');
  std::uint64_t sequence = 0;
  for (const Path& log : logs) {
    const auto file = files.open(log, Files::Mode::read);
    // A writer may be adding to it, and what it adds would seem to follow a torn commit.
    const std::size_t size = file ? file->size() : 0;
    std::optional<Damage> damage;
    for (std::size_t start = 0; start < size; start += log_block_bytes) {
      const std::string_view block(buffer.data(),
                                   file->read(start, {buffer.data(), std::min(log_block_bytes, size - start)}));
      // Less than a header is padding, except at the end of the file.
      for (std::size_t at = 0; at < block.size() && at + fragment_header_bytes <= log_block_bytes;) {
        const auto fragment =
            at + fragment_header_bytes <= block.size() ? read_fragment(block.substr(at)) : std::nullopt;
        if (!fragment && !damage) damage = {log, start + at, sequence};
        at += fragment ? fragment->bytes : 1;
        if (!fragment || !fragment->sequence) continue;
        if (damage) refuse(*damage);
        sequence = std::max(sequence, *fragment->sequence);
        if (!damages_.empty()) newest_after_damage_ = sequence;
      }
    }
    if (damage) damages_.push_back(*damage);
  }
}

void LogCheck::check_replayed(std::uint64_t sequence) const {
  // The commit that is next in line may itself be the torn one.
  if (newest_after_damage_ <= sequence + 1) return;
  const auto passed = [&](const Damage& damage) { return damage.sequence <= sequence + 1; };
  const auto stop = std::find_if(damages_.rbegin(), damages_.rend(), passed);
  refuse(stop == damages_.rend() ? damages_.front() : *stop);
}

void LogCheck::refuse(const Damage& damage) {
  throw Error(Errc::store_unreadable,
              fmt::format("{0} is damaged at byte {1}, and history that was stored later depends on it. Restore the "
                          "store from a backup; or, to go on without that history, cut the file to {1} bytes and move "
                          "away the .log files with higher numbers",
                          damage.log.string(), damage.offset));
}

}  // namespace confab::stores
