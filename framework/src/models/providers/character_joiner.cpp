#include "models/providers/character_joiner.hpp"

#include <bit>
#include <charconv>
#include <utility>

#include "base/strings.hpp"

namespace confab {
namespace {

constexpr std::size_t escape_size = 6;
constexpr unsigned first_half = 0xD800;
constexpr unsigned second_half = 0xDC00;
/// Enough for four bytes that come one by one, with empty deltas between them.
constexpr std::size_t most_held = 8;

/// Which kind of surrogate the escape at `at` is, if any.
unsigned half_at(std::string_view json, std::size_t at) {
  unsigned code = 0;
  if (at + escape_size <= json.size() && json.compare(at, 2, "\\u") == 0) {
    std::from_chars(&json[at + 2], &json[at] + escape_size, code, 16);
  }
  return code & 0xFC00U;
}

int leading_ones(char byte) { return std::countl_one(static_cast<unsigned char>(byte)); }

/// Calls `visit` with the place of each string's content, and of the last character or escape in it.
template <class Visit>
void for_each_string(std::string_view json, Visit visit) {
  for (std::size_t at = json.find('"'); at < json.size(); at = json.find('"', at + 1)) {
    const std::size_t begin = ++at;
    std::size_t last = begin;
    for (; at < json.size() && json[at] != '"'; ++at) {
      if (leading_ones(json[at]) != 1) last = at;
      if (json[at] == '\\') at += json.compare(at, 2, "\\u") == 0 ? escape_size - 1 : 1;
    }
    if (at < json.size() && at > begin) visit(begin, last, at);
  }
}

/// The closing quote of each string that ends within a character.
std::vector<std::size_t> open_ends(std::string_view json) {
  std::vector<std::size_t> ends;
  for_each_string(json, [&](std::size_t /*begin*/, std::size_t last, std::size_t end) {
    const int size = leading_ones(json[last]);
    if (half_at(json, last) == first_half || (size > 1 && std::cmp_less(end - last, size))) ends.push_back(end);
  });
  return ends;
}

bool has_text(std::string_view json, std::string_view text) { return json.find(text) != std::string_view::npos; }

/// An event that ends a reply is never held, since nothing need follow it.
bool is_open_delta(std::string_view json) {
  return (!is_ascii(json) || json.find('\\') != std::string_view::npos) && has_text(json, "delta") &&
         !open_ends(json).empty();
}

bool is_sign_of_life(const SseParser::Event& event) {
  if (has_text(event.data, "delta")) return false;
  return event.name == "ping" || has_text(event.data, R"("ping")") || has_text(event.data, R"("pong")") ||
         has_text(event.data, R"("keepalive")");
}

/// Moves the rests of characters with which the strings of `later` start to the open ends of `earlier`, in order.
void move_rests(std::string& earlier, std::string& later) {
  const std::vector<std::size_t> ends = open_ends(earlier);
  std::string mended;
  std::string remaining;
  std::size_t moved = 0;
  std::size_t earlier_from = 0;
  std::size_t later_from = 0;
  for_each_string(later, [&](std::size_t begin, std::size_t /*last*/, std::size_t /*end*/) {
    std::size_t size = 0;
    while (size < 3 && leading_ones(later[begin + size]) == 1) ++size;
    if (half_at(later, begin) == second_half) size = escape_size;
    if (size == 0 || moved == ends.size()) return;
    mended.append(earlier, earlier_from, ends[moved] - earlier_from).append(later, begin, size);
    remaining.append(later, later_from, begin - later_from);
    earlier_from = ends[moved++];
    later_from = begin + size;
  });
  earlier = mended.append(earlier, earlier_from);
  later = remaining.append(later, later_from);
}

}  // namespace

void CharacterJoiner::feed(const SseParser::Event& event) {
  if (held_.empty() ? !is_open_delta(event.data) : is_sign_of_life(event)) {
    passing_ = event;
    return;
  }
  held_.push_back({std::string(event.name), std::string(event.data)});
  is_waiting_ = true;
  if (held_.size() == 1) return;
  std::string& latest = held_.back().data;
  move_rests(held_.front().data, latest);
  is_waiting_ = held_.size() < most_held && has_text(latest, "delta") && has_text(latest, R"("")");
  // The first has had its chance, but the latest may leave a character of its own open.
  if (!is_waiting_ && is_open_delta(latest)) {
    is_waiting_ = true;
    settled_ = held_.size() - 1;
  }
}

std::optional<SseParser::Event> CharacterJoiner::next() {
  if (passing_) return std::exchange(passing_, std::nullopt);
  if (held_.empty() || (settled_ == 0 && is_waiting_ && is_open_delta(held_.front().data))) return std::nullopt;
  if (settled_ > 0) --settled_;
  released_ = std::move(held_.front());
  held_.erase(held_.begin());
  return SseParser::Event{released_.name, released_.data};
}

}  // namespace confab
