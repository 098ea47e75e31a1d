#pragma once

#include <confab/message.hpp>
#include <random>
#include <vector>

namespace confab::testing {

/// Any part in any role and order, as only a careless plugin or a foreign import would make them.
inline std::vector<Message> random_messages(std::mt19937& random, const std::vector<Opaque>& opaques) {
  const auto pick = [&random](const auto& choices) { return *(std::begin(choices) + random() % std::size(choices)); };
  const std::vector<std::string> texts{"", " ", "hello", "a\xFF", "日本語", std::string(3000, '7'), "{\"a\":1}"};
  const std::vector<std::string> ids{"", "c1", "c2", "c3", "fn.x:0", std::string(70, 'i')};
  const auto opaque = [&] { return random() % 2 == 0 ? Opaque{} : pick(opaques); };
  const auto content = [&]() -> Part::Content {
    switch (random() % 9) {
      case 0:
        return Image{random() % 4 == 0 ? "image/tiff" : "image/png", "AAAA"};
      case 1:
      case 2:
        return ToolCall{pick(ids), pick(ids), pick(texts)};
      case 3:
      case 4:
        return ToolResult{pick(ids), pick(texts)};
      case 5:
        return Reasoning{pick(texts)};
      case 6:
        return random() % 2 == 0 ? Part::Content(Note{"p", pick(texts)}) : OtherPart{"hologram"};
      default:
        return Text{pick(texts)};
    }
  };

  std::vector<Message> messages;
  for (auto count = random() % 14; count > 0; --count) {
    MessageFields fields{.role = static_cast<Role>(random() % 3), .opaque = opaque(), .seq = messages.size() + 1};
    for (auto parts = random() % 4; parts > 0; --parts) fields.parts.emplace_back(content()).set_opaque(opaque());
    messages.emplace_back(std::move(fields));
  }
  return messages;
}

}  // namespace confab::testing
