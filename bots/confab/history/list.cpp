#include "history/printing.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <confab/text.hpp>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/time.hpp"
#include "console/output.hpp"
#include "console/printable.hpp"
#include "history/wording.hpp"

namespace confab {
namespace {

/// Aligns its columns to a page of rows at a time, so that a long listing streams.
class Table {
 public:
  void add(const ConversationInfo& info) {
    if (!std::exchange(has_heading_, true)) add_cells({"CONVERSATION", "USER", "TURNS", "UPDATED (UTC)"});
    add_cells({printable_line(info.scope.conversation, limits::id_bytes),
               printable_line(info.scope.owner, limits::id_bytes), fmt::to_string(info.turns),
               format_minute(info.updated) + (info.has_open_turn ? "  open turn" : "") +
                   (info.is_parked ? "  awaiting approval" : "") +
                   (info.title.empty() ? "" : "  " + printable_line(info.title, widest))});
    if (rows_.size() == page_rows) flush();
  }

  void flush() {
    std::string text;
    for (const Row& row : std::exchange(rows_, {})) {
      text += fmt::format("{:<{}}  {:<{}}  {:>{}}  {}\n", row[0], widths_[0], row[1], widths_[1], row[2], widths_[2],
                          row[3]);
    }
    write_out(text);
  }

 private:
  using Row = std::array<std::string, 4>;
  static constexpr std::size_t page_rows = 1000;
  /// One very long id does not push every row apart.
  static constexpr std::size_t widest = 48;

  void add_cells(Row row) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths_[column] = std::max(widths_[column], std::min(row[column].size(), widest));
    }
    rows_.push_back(std::move(row));
  }

  std::vector<Row> rows_;
  std::array<std::size_t, 4> widths_{};
  bool has_heading_ = false;
};

std::string json_line(const ConversationInfo& info) {
  Json line = {{"conversation", info.scope.conversation},
               {"user", info.scope.owner},
               {"turns", info.turns},
               {"updated", format_time(info.updated)},
               {"open", info.has_open_turn}};
  if (!info.title.empty()) line["title"] = info.title;
  if (info.is_parked) line["parked"] = true;
  return printable_json(dump_json(line)) + '\n';
}

}  // namespace

Task<std::uint64_t> print_conversations(const History& history, std::vector<Scope> selection, bool json) {
  Table table;
  std::uint64_t count = 0;
  const auto print = [&](const ConversationInfo& info) {
    ++count;
    if (json) {
      write_out(json_line(info));
    } else {
      table.add(info);
    }
  };
  for (const Scope& within : selection) co_await history.list(within, print);
  table.flush();
  co_return count;
}

}  // namespace confab
