#pragma once

#include <confab/message.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// The service's side of each wire protocol. It shares no code with the providers but for reading and writing JSON.
namespace confab::simulation {

enum class Protocol : std::uint8_t { chat, messages, responses };

/// By the URL's path.
Protocol protocol_of(std::string_view url);

struct HeardRequest {
  struct Item {
    enum class Kind : std::uint8_t { user, assistant, call, result };

    Kind kind = Kind::user;
    std::string text;
    std::string call_id;
  };

  Protocol protocol = Protocol::chat;
  std::string model;
  bool offers_tools = false;
  bool asks_for_list = false;
  std::vector<Item> items;

  /// The service's own count.
  [[nodiscard]] std::int64_t tokens() const;
  /// Why a strict service would refuse it, if it would.
  [[nodiscard]] std::optional<std::string> fault() const;
  /// The errand that the user wrote last.
  [[nodiscard]] std::optional<std::size_t> errand() const;
};

HeardRequest hear(Protocol protocol, std::string_view body);

struct Answer {
  std::string text;
  std::vector<ToolCall> calls;
  std::int64_t input_tokens = 0;
};

/// As server-sent events.
std::string stream_of(Protocol protocol, const Answer& answer);

}  // namespace confab::simulation
