#include "bot/channels/live_reply.hpp"

#include <algorithm>
#include <utility>

namespace confab::channels {

void LiveReply::hear(const Event& event) {
  switch (event.kind) {
    case Event::Kind::text:
      if (std::exchange(is_settled_, false)) text.clear();
      text += event.text;
      break;
    case Event::Kind::reset:
      if (!is_settled_) text.clear();
      break;
    case Event::Kind::tool_started:
      tools.emplace_back(event.text);
      is_settled_ = true;
      break;
    case Event::Kind::tool_finished:
      // A call that is refused ends without a start.
      if (const auto tool = std::ranges::find(tools, event.text); tool != tools.end()) tools.erase(tool);
      is_settled_ = true;
      break;
    default:
      return;
  }
  changed.set();
}

}  // namespace confab::channels
