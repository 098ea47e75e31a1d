#pragma once

#include <confab/model.hpp>
#include <confab/text.hpp>
#include <string>

namespace confab::openai_chat {

enum class Dialect : std::uint8_t { generic, openai, deepseek, gemini };

/// Writes request bodies. Does no I/O. Messages keep their wire form for as long as the same encoder asks.
class Encoder {
 public:
  /// `extra_fields` go into every request, and replace our own; a null one is left out.
  Encoder(const Model& model, Dialect dialect, const Json& extra_fields);

  [[nodiscard]] std::string encode(const Request& request) const;

 private:
  [[nodiscard]] std::string encode(const Message& message) const;
  [[nodiscard]] std::string encode_assistant(const Message& message) const;

  Dialect dialect_;
  std::string fixed_fields_;
  std::string tool_fields_;
};

/// For chat templates that insist on turns of user and assistant, starting with the user.
Request with_alternating_roles(Request request);

}  // namespace confab::openai_chat
