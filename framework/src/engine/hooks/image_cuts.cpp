#include "engine/hooks/view.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "log/transcript/images.hpp"

namespace confab {
namespace {

/// Returns how many there were from record `counted_from` on.
std::size_t leave_out_images(std::vector<Message>& messages, Seq before, Seq counted_from) {
  ImageLoad left_out;
  for (Message& message : messages) {
    if (message.seq() >= before || !has_images(message)) continue;
    if (message.seq() >= counted_from) left_out.add(message);
    message = without_images(message);
  }
  return left_out.count;
}

/// It must leave an eighth for what plugins add.
bool fits_model(const TurnState& turn, const Request& view, Seq first) {
  return tokens_from(turn, view, first) <= turn.model->model.room() * 7 / 8;
}

}  // namespace

Seq first_sent(const TurnState& turn) {
  Seq first = 0;
  for (const std::string& limit : turn.model->cut_limits) first = std::max(first, turn.cut_under(limit));
  return first;
}

Seq first_sent_with(const Request& view, Seq seq) {
  auto first = std::ranges::find(view.messages, seq, &Message::seq);
  if (first == view.messages.end() || first->role() != Role::user) return seq;
  while (first != view.messages.begin() && first[-1].role() == Role::user && first[-1].turn() == first->turn()) --first;
  return first->seq();
}

std::int64_t tokens_from(const TurnState& turn, const Request& view, Seq first) {
  const TokenScale scale = turn.scale();
  std::int64_t tokens = scale.of_fixed(view);
  for (const Message& message : view.messages) tokens += message.seq() >= first ? scale.of(message) : 0;
  return tokens;
}

std::size_t cut_old_images(TurnState& turn, Request& view) {
  std::vector<Message>& messages = view.messages;
  if (std::ranges::none_of(messages, has_images)) return 0;
  // A larger model may still be shown what a smaller one had no room for.
  const std::string limit_of_room = fmt::format("{}/{}", image_limit, turn.model->model.room());
  const Seq first = first_sent(turn);
  leave_out_images(messages, std::max(turn.cut_under(image_limit), turn.cut_under(limit_of_room)), first);

  ImageLoad load;
  Seq newest = 0;
  Seq newer_half = 0;
  for (auto message = messages.rbegin(); message != messages.rend() && message->seq() >= first; ++message) {
    if (!has_images(*message)) continue;
    load.add(*message);
    if (newest == 0) newest = newer_half = message->seq();
    if (!load.is_past_half()) newer_half = message->seq();
  }

  const auto cut = [&](const std::string& limit, Seq at) {
    const std::size_t count = leave_out_images(messages, at, first);
    if (count > 0) turn.add_cut(limit, at);
    return count;
  };
  const std::size_t too_heavy = load.is_too_heavy() ? cut(image_limit, newer_half) : 0;
  return too_heavy + (fits_model(turn, view, first) ? 0 : cut(limit_of_room, first_sent_with(view, newest)));
}

bool is_cut_of_images(const Cut& cut) {
  return cut.limit.starts_with(image_limit) && cut.limit.find(':') == std::string::npos;
}

}  // namespace confab
