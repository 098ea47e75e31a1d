#pragma once

#include <confab/async.hpp>
#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "bot/service/service.hpp"
#include "chat/chat_input.hpp"
#include "program/reply_view.hpp"

namespace confab::cli {

/// Sends what is typed while a turn runs, and shows the turns that come of it one after another.
class Steering {
 public:
  /// `finish` shows an outcome.
  Steering(BotService& bot, Environment& environment, ChatInput& input, ReplyView& view, Address address,
           std::function<Task<>(const Outcome&)> finish);

  /// Awaits `turn`, and then the answers to all messages that did not join it.
  Task<> run(Task<> turn);

 private:
  struct HeldEvent {
    Event::Kind kind = Event::Kind::text;
    std::string text;
    std::string detail;
  };

  struct Sent {
    /// From while the screen was still the earlier turn's.
    std::vector<HeldEvent> held;
    bool has_screen = false;
    bool has_shown = false;
    Outcome outcome;
    Signal ended;
  };

  Task<> listen();
  Task<> send(Sent& sent, std::string text);
  Task<> show_all(Task<> turn);
  void show(Sent& sent, const Event& event);

  BotService& bot_;
  Environment& environment_;
  ChatInput& input_;
  ReplyView& view_;
  Address address_;
  std::function<Task<>(const Outcome&)> finish_;
  std::list<Sent> sent_;
  TaskGroup sending_;
  bool is_listening_ = true;
};

}  // namespace confab::cli
