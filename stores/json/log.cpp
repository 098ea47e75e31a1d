#include "json/log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <confab/error.hpp>
#include <nlohmann/json.hpp>

#include "common/engine.hpp"
#include "common/numbers.hpp"

namespace confab::stores {
namespace {

constexpr std::string_view not_a_record = "this line is not a record. Mend it, or delete it and lose that record alone";

std::string mark_line(Seq revision) { return fmt::format("{{\"commit\":{}}}\n", revision); }
std::optional<Seq> mark_number(std::string_view text) { return number_between(R"({"commit":)", text, "}"); }

/// The parser takes NUL for the end of its input, which would hide a zeroed stretch of the file.
bool is_json(std::string_view text) {
  return text.find('\0') == std::string_view::npos && nlohmann::json::accept(text);
}

}  // namespace

Log::Log(Files& files, Path path, Seq revision, Files::Mode mode)
    : files_(files), path_(std::move(path)), revision_(revision), file_(files.open(path_, mode)) {
  if (!file_) return;
  lines_.emplace(*file_, path_, file_->size());
  find_end();
}

std::vector<StoredRecord> Log::read(const RecordRange& range) {
  const bool forward = range.direction == Direction::forward;
  const Seq to = std::min(range.to, revision_);
  Page<StoredRecord> page(range.limit);
  std::optional<Seq> previous;
  std::uint64_t offset = offset_after(forward ? std::max<Seq>(range.from, 1) - 1 : to);
  while (forward ? offset < end_ : offset > 0) {
    const Line line = lines_->at(forward ? offset : offset - 1);
    offset = forward ? line.end : line.start;
    if (line.text.empty() || mark_number(line.text)) continue;
    const auto seq = record_number(line.text);
    if (!seq) lines_->refuse(line.start, not_a_record);
    if (previous && (forward ? *seq <= *previous : *seq >= *previous)) {
      lines_->refuse(line.start, "this record and its neighbour are out of order. Mend their numbers, or delete one");
    }
    previous = seq;
    if (*seq < range.from || *seq > to) break;
    if (!is_json(line.text)) lines_->refuse(line.start, not_a_record);
    if (!page.add({*seq, std::string(line.text)}, line.text.size())) break;
  }
  return page.take();
}

void Log::append(const std::vector<StoredRecord>& records) {
  std::string text;
  for (const StoredRecord& record : records) {
    if (!is_json(record.json)) throw Error(Errc::invalid_input, "a record must be valid JSON");
    text.append(record.json).push_back('\n');
  }
  text += mark_line(records.back().seq);
  mend_end();
  file_->write(end_, text);
  file_->sync();
}

void Log::erase(Seq from, Seq to) {
  check_not_ahead();
  const std::uint64_t gap_start = offset_after(std::max<Seq>(from, 1) - 1);
  const std::uint64_t gap_end = offset_after(to);
  if (gap_start != gap_end) {
    FileWriter draft(files_, draft_of(path_));
    for (std::uint64_t offset = 0; offset < end_;) {
      const Line line = lines_->at(offset);
      offset = line.end;
      if (line.start >= gap_start && line.start < gap_end) continue;
      draft.write(line.text);
      draft.write("\n");
    }
    if (gap_end == end_) draft.write(mark_line(revision_));
    draft.finish();
    files_.rename(draft_of(path_), path_);
  }
  // Also with nothing to do, since that may be the doing of an earlier call whose sync failed.
  if (file_) files_.sync_folder(path_.parent_path());
}

void Log::find_end() {
  std::optional<std::uint64_t> strange_line;
  bool passed_mark = false;
  for (end_ = lines_->size(); end_ > 0;) {
    const Line line = lines_->at(end_ - 1);
    if (const auto mark = mark_number(line.text)) {
      // Only the last append can be uncommitted. Those before it are sound, even if they are newer than a reader.
      if (*mark <= revision_ || std::exchange(passed_mark, true)) {
        reached_ = *mark;
        break;
      }
    } else if (line.terminated && !line.text.empty() && !record_number(line.text)) {
      strange_line = line.start;
    }
    end_ = line.start;
  }
  // A crash can leave anything after the last commit, but a mere cut leaves no whole line that is strange.
  if (reached_ < revision_ && strange_line) {
    lines_->refuse(*strange_line, fmt::format("this line is damaged, and the file's last line should be "
                                              "{{\"commit\":{}}}. Mend it, or delete it and lose the last append",
                                              revision_));
  }
}

void Log::check_not_ahead() const {
  if (reached_ <= revision_) return;
  throw Error(Errc::store_unreadable,
              fmt::format("{} goes on past record {}, where this store's index has it end. Move the file away; "
                          "`confab history export` and `import` are the way to copy a conversation between stores",
                          path_.string(), revision_));
}

/// Synced by itself, so that a crash cannot mix an old tail with the new one.
void Log::mend_end() {
  check_not_ahead();
  std::string missing = end_ == 0 || lines_->at(end_ - 1).terminated ? "" : "\n";
  if (reached_ < revision_) missing += mark_line(revision_);
  if (end_ < lines_->size()) {
    file_->truncate(end_);
    file_->sync();
  }
  if (missing.empty()) return;
  file_->write(end_, missing);
  file_->sync();
  end_ += missing.size();
}

/// A blank line counts as the line after it; the last line is a mark.
Seq Log::number_at(const Line& line) {
  Line next = line;
  while (next.text.empty()) next = lines_->at(next.end);
  if (const auto seq = record_number(next.text)) return *seq;
  if (const auto mark = mark_number(next.text)) return *mark;
  lines_->refuse(next.start, not_a_record);
}

std::uint64_t Log::offset_after(Seq seq) {
  if (seq >= reached_) return end_;
  if (seq == 0) return 0;
  return lines_->partition_point(end_, [&](const Line& line) { return number_at(line) <= seq; });
}

}  // namespace confab::stores
