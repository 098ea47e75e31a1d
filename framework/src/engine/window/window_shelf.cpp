#include "engine/window/window_shelf.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "base/message_cache.hpp"

namespace confab {
namespace {

/// Up to this many conversations in use, their windows cost too little memory to be worth reading twice.
constexpr std::size_t crowd = 128;
/// A reply that ends sooner is not worth the reading.
constexpr Duration shortest_stream(100);

}  // namespace

bool WindowShelf::offer(std::vector<Message>& sent) {
  const std::vector<Message>& history = conversation_.window().history;
  if (all_.in_use() <= crowd || history.empty() || history.front().seq() == 0) return false;
  // Messages are found again by their numbers.
  if (std::ranges::adjacent_find(history, std::greater_equal(), &Message::seq) != history.end()) return false;
  taking_.emplace(clock_, shortest_stream, [this, &sent] { take(sent); });
  return true;
}

void WindowShelf::take(std::vector<Message>& sent) {
  const std::vector<Message> history = conversation_.take_history();
  if (history.empty()) return;
  first_ = history.front().seq();
  take_from(view_, history);
  take_from(sent, history);
  conversation_.shown.reset();
}

/// What a plugin or the final pass has made or changed stays.
void WindowShelf::take_from(std::vector<Message>& list, const std::vector<Message>& history) {
  std::vector<Message> kept;
  std::optional<std::vector<Message>::const_iterator> follower;
  for (Message& message : list) {
    const auto original = std::ranges::lower_bound(history, message.seq(), {}, &Message::seq);
    if (original == history.end() || !are_copies(*original, message)) {
      kept.push_back(std::move(message));
      follower.reset();
      continue;
    }
    if (follower != original) gaps_.push_back({&list, kept.size(), message.seq(), 0});
    gaps_.back().last = message.seq();
    follower = std::next(original);
  }
  list = std::move(kept);
}

Task<> WindowShelf::put_back() {
  taking_.reset();
  if (first_ == 0) co_return;
  Gate::Ticket ticket(all_.rereading);
  co_await ticket.wait();
  co_await conversation_.read_history_again(std::exchange(first_, 0));
  const std::vector<Message>& history = conversation_.window().history;
  for (; !gaps_.empty(); gaps_.pop_back()) {
    const Gap& gap = gaps_.back();
    gap.list->insert(gap.list->begin() + static_cast<std::ptrdiff_t>(gap.at),
                     std::ranges::lower_bound(history, gap.first, {}, &Message::seq),
                     std::ranges::upper_bound(history, gap.last, {}, &Message::seq));
  }
}

}  // namespace confab
