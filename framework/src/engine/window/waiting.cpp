#include "engine/window/waiting.hpp"

#include <algorithm>

namespace confab {

void stop_waiting(Conversation& conversation, const Waiting& waiting) {
  auto& line = conversation.waiting;
  const auto place = std::ranges::find_if(line, [&waiting](const auto& one) { return one.get() == &waiting; });
  if (place != line.end()) line.erase(place);
}

InLine::InLine(Conversation& conversation)
    : conversation_(conversation), waiting_(conversation.waiting.emplace_back(std::make_shared<Waiting>())) {}

InLine::InLine(Conversation& conversation, const Prompt& prompt, const Listener& listener) : InLine(conversation) {
  if (prompt.steers) *waiting_ = {&prompt, &listener};
}

InLine::~InLine() {
  leave();
  waiting_->steering = nullptr;
}

}  // namespace confab
