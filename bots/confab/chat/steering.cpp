#include "chat/steering.hpp"

#include <fmt/format.h>

#include <utility>

#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "chat/typed_line.hpp"
#include "console/printable.hpp"

namespace confab::cli {
namespace {

/// Long enough for the lines of a paste to be found together.
constexpr Duration between_looks(40);

}  // namespace

Steering::Steering(BotService& bot, Environment& environment, ChatInput& input, ReplyView& view, Address address,
                   std::function<Task<>(const Outcome&)> finish)
    : bot_(bot),
      environment_(environment),
      input_(input),
      view_(view),
      address_(std::move(address)),
      finish_(std::move(finish)),
      sending_(environment) {}

Task<> Steering::run(Task<> turn) {
  if (!input_.is_interactive()) co_return co_await std::move(turn);
  const TaskGroup::Canceller stop_listening = sending_.spawn([this] { return listen(); });
  const std::optional<Error> failure = co_await attempt(show_all(std::move(turn)));
  stop_listening();
  co_await sending_.join();
  if (failure) throw Error(*failure);
}

Task<> Steering::listen() {
  while (is_listening_) {
    co_await environment_.clock().sleep(between_looks);
    if (!is_listening_) break;
    TypedAhead typed = input_.typed_ahead();
    if (typed.stops) bot_.cancel(address_);
    if (is_blank(typed.entry)) continue;
    view_.aside(Tone::dim, fmt::format("(next: \"{}\")", printable_line(typed.entry, 60)));
    sending_.spawn(
        [this, &sent = sent_.emplace_back(), text = message_of(std::move(typed.entry))] { return send(sent, text); });
  }
}

Task<> Steering::send(Sent& sent, std::string text) {
  const ScopeExit end([&sent] { sent.ended.set(); });
  Prompt prompt{.to = address_, .parts = {Text{std::move(text)}}, .steers = true};
  Listener listener{.on_event = [this, &sent](const Event& event) { show(sent, event); },
                    .shows_text = view_.shows_text()};
  sent.outcome = co_await bot_.door(this_program).send(std::move(prompt), std::move(listener));
}

Task<> Steering::show_all(Task<> turn) {
  const ScopeExit end([this] { is_listening_ = false; });
  co_await std::move(turn);
  // More may be added meanwhile.
  for (Sent& sent : sent_) {
    view_.begin();
    const ScopeExit end_view([this] { view_.end(); });
    sent.has_screen = true;
    for (const HeldEvent& event : std::exchange(sent.held, {})) show(sent, {event.kind, event.text, event.detail});
    co_await sent.ended.wait();
    if (!sent.outcome.joined) co_await finish_(sent.outcome);
  }
}

void Steering::show(Sent& sent, const Event& event) {
  if (!sent.has_screen) {
    sent.held.push_back({event.kind, std::string(event.text), std::string(event.detail)});
    return;
  }
  if (!std::exchange(sent.has_shown, true)) view_.aside(Tone::plain, "");
  view_.show(event);
}

}  // namespace confab::cli
