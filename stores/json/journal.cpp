#include "json/journal.hpp"

#include <fmt/format.h>

#include <boost/crc.hpp>

#include "common/numbers.hpp"
#include "json/entry.hpp"

namespace confab::stores {
namespace {

constexpr std::string_view damaged = "the journal is damaged from this line on. Restore the store from a backup";

/// The line that ends a batch of `entries`.
std::string seal_of(std::string_view entries) {
  boost::crc_32_type crc;
  crc.process_bytes(entries.data(), entries.size());
  return fmt::format(R"({{"bytes":{},"crc":{}}})", entries.size(), crc.checksum());
}

std::vector<Run> read_header(Lines& lines) {
  std::string_view text = lines.size() > 0 ? lines.at(0).text : "";
  std::vector<Run> runs;
  while (const auto number = take_number(runs.empty() ? R"({"runs":[[)" : "],[", text)) {
    runs.push_back({.number = *number, .size = take_number(",", text).value_or(0)});
  }
  if (lines.size() == 0 || journal_header(runs) != std::string(lines.at(0).text) + '\n') lines.refuse(0, damaged);
  return runs;
}

/// Returns false if one of the lines is not an entry.
bool apply_entries(std::string_view lines, Changes& changes) {
  Entry entry;
  while (!lines.empty()) {
    const std::size_t end = lines.find('\n');
    if (!entry.parse(lines.substr(0, end))) return false;
    changes.insert_or_assign(entry.key, std::optional<std::string>(entry.value));
    lines.remove_prefix(end + 1);
  }
  return true;
}

}  // namespace

Journal read_journal(Lines& lines) {
  Journal journal{.runs = read_header(lines), .end = lines.at(0).end};
  std::string unsealed;
  for (std::uint64_t offset = journal.end; offset < lines.size();) {
    const Line line = lines.at(offset);
    offset = line.end;
    std::string_view rest = line.text;
    const auto bytes = take_number(R"({"bytes":)", rest);
    if (line.terminated && bytes && *bytes <= unsealed.size() &&
        line.text == seal_of(std::string_view(unsealed).substr(unsealed.size() - *bytes))) {
      // A batch is written only once the one before it is durable, so nothing sound can follow a torn one.
      if (*bytes != unsealed.size() || !apply_entries(unsealed, journal.changes)) lines.refuse(journal.end, damaged);
      journal.end = line.end;
      unsealed.clear();
    } else {
      unsealed.append(line.text).push_back('\n');
    }
  }
  return journal;
}

std::string journal_header(Runs runs) {
  std::string list;
  for (const Run& run : runs) list += fmt::format("{}[{},{}]", list.empty() ? "" : ",", run.number, run.size);
  return fmt::format("{{\"runs\":[{}]}}\n", list);
}

std::string journal_batch(const Changes& changes) {
  std::string text;
  for (const auto& [key, value] : changes) append_entry(text, key, value);
  text += seal_of(text) + '\n';
  return text;
}

}  // namespace confab::stores
