#pragma once

#include <cstdint>
#include <deque>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "log/foreign/format.hpp"

namespace confab::foreign {

/// Texts that are set aside. Past a few megabytes they go to a temporary file.
class TextSpool {
 public:
  struct Entry {
    std::string text;
    std::uint64_t line = 0;
    std::uint64_t id = 0;
    /// The place of the entry after it.
    std::uint64_t next = 0;
  };

  /// Returns its place. The first has 0.
  std::uint64_t add(std::string_view text, std::uint64_t line, std::uint64_t id = 0);
  Entry read(std::uint64_t place);
  [[nodiscard]] std::uint64_t end() const { return end_; }

 private:
  std::string memory_;
  std::shared_ptr<std::iostream> file_;
  std::uint64_t end_ = 0;
  /// Where the file stands, unless it was last written to.
  std::optional<std::uint64_t> read_to_;
};

/// The messages of one conversation, as the export has them. Which were on screen is known only at its end, so they
/// wait in a spool, with a few bytes each in memory; none at all if they have no branches.
class Thread {
 public:
  /// Either of these for all its messages.
  void add_to_line(std::string_view text, std::uint64_t line) { spool_.add(text, line); }
  void add_to_tree(std::string_view text, std::uint64_t line, const Stamp& stamp, const Json& message);
  [[nodiscard]] bool is_empty() const { return spool_.end() == 0; }

  /// Call it once, after the last message. Returns how many are on other branches than the one that ends at `current`.
  std::uint64_t choose_branch(const std::string& current);
  [[nodiscard]] Ends ends() const { return ends_; }
  /// Those on screen, oldest first. In a tree, each has a digest of its id.
  std::optional<TextSpool::Entry> next();

 private:
  struct Node {
    std::uint64_t id = 0;
    std::uint64_t parent = 0;
    std::uint64_t place = 0;
    Time time;
  };

  TextSpool spool_;
  std::deque<Node> nodes_;
  bool is_tree_ = false;
  Ends ends_;
  /// What is left to read: in a tree the places, newest first.
  std::deque<std::uint64_t> branch_;
  std::uint64_t unread_ = 0;
};

}  // namespace confab::foreign
