#include "log/foreign/thread.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <tuple>
#include <utility>
#include <vector>

#include "base/limits.hpp"
#include "log/foreign/values.hpp"
#include "log/history/temporary_file.hpp"

namespace confab::foreign {
namespace {

/// The size of an entry's text, its line and its id.
using EntryHead = std::array<std::uint64_t, 3>;

}  // namespace

std::uint64_t TextSpool::add(std::string_view text, std::uint64_t line, std::uint64_t id) {
  const EntryHead head{text.size(), line, id};
  const std::string_view head_bytes(reinterpret_cast<const char*>(head.data()), sizeof head);
  if (!file_ && memory_.size() + text.size() > 2 * limits::mib) file_ = open_temporary_file();
  if (!file_) {
    memory_.append(head_bytes).append(text);
  } else {
    if (std::exchange(read_to_, std::nullopt)) file_->seekp(0, std::ios::end);
    if (!(*file_ << head_bytes << text)) throw temporary_file_error();
  }
  return std::exchange(end_, end_ + sizeof head + text.size());
}

TextSpool::Entry TextSpool::read(std::uint64_t place) {
  const auto copy = [&](char* target, std::size_t size) {
    if (place < memory_.size()) {
      memory_.copy(target, size, place);
    } else if (size > 0) {
      if (read_to_ != place) file_->seekg(static_cast<std::streamoff>(place - memory_.size()));
      if (!file_->read(target, static_cast<std::streamsize>(size))) throw temporary_file_error();
      read_to_ = place + size;
    }
    place += size;
  };
  EntryHead head{};
  copy(reinterpret_cast<char*>(head.data()), sizeof head);
  std::string text(head[0], '\0');
  copy(text.data(), text.size());
  return {std::move(text), head[1], head[2], place};
}

void Thread::add_to_tree(std::string_view text, std::uint64_t line, const Stamp& stamp, const Json& message) {
  const std::uint64_t before = nodes_.empty() ? 0 : nodes_.back().id;
  const std::uint64_t id = short_digest(stamp.id.empty() ? fmt::format("{} {}", before, dump_json(message)) : stamp.id);
  nodes_.push_back({id, stamp.parent ? short_digest(*stamp.parent) : before, spool_.add(text, line, id),
                    stamp.time.value_or(Time())});
  is_tree_ = true;
}

std::uint64_t Thread::choose_branch(const std::string& current) {
  if (nodes_.empty()) return 0;
  std::deque<Node> nodes = std::exchange(nodes_, {});
  std::ranges::sort(nodes, {}, [](const Node& node) { return std::pair(node.id, node.place); });
  const auto find = [&nodes](std::uint64_t id) {
    const auto found = std::ranges::lower_bound(nodes, id, {}, &Node::id);
    return found != nodes.end() && found->id == id ? static_cast<std::size_t>(found - nodes.begin()) : nodes.size();
  };

  std::size_t at = current.empty() ? nodes.size() : find(short_digest(current));
  if (at == nodes.size()) {
    std::vector<bool> is_leaf(nodes.size() + 1, true);
    for (const Node& node : nodes) is_leaf[find(node.parent)] = false;
    // Without a time for each, the order of the file decides.
    bool are_timed = true;
    for (std::size_t one = 0; one < nodes.size(); ++one) are_timed &= !is_leaf[one] || nodes[one].time != Time();
    const auto rank = [&](std::size_t one) {
      return std::tuple(static_cast<bool>(is_leaf[one]), are_timed ? nodes[one].time : Time(), nodes[one].place);
    };
    at = 0;
    for (std::size_t one = 1; one < nodes.size(); ++one) at = rank(one) > rank(at) ? one : at;
  }

  ends_.last = nodes[at].id;
  // Parents that form a ring end the branch.
  for (std::vector<bool> is_taken(nodes.size()); at < nodes.size() && !is_taken[at]; at = find(nodes[at].parent)) {
    is_taken[at] = true;
    branch_.push_back(nodes[at].place);
    ends_.first = nodes[at].id;
  }
  return nodes.size() - branch_.size();
}

std::optional<TextSpool::Entry> Thread::next() {
  if (is_tree_ ? branch_.empty() : unread_ == spool_.end()) return std::nullopt;
  TextSpool::Entry entry = spool_.read(is_tree_ ? branch_.back() : unread_);
  if (is_tree_) branch_.pop_back();
  unread_ = entry.next;
  return entry;
}

}  // namespace confab::foreign
