#pragma once

#include <confab/message.hpp>
#include <string>
#include <variant>
#include <vector>

#include "openai/fields.hpp"

/// The messages of a request, in either of OpenAI's forms.
namespace confab::openai {

/// A system or developer message. It joins the instructions of its own turn and of all later ones.
struct Directive {
  std::string role;
  std::string text;
};

struct Input {
  using Item = std::variant<MessageFields, Directive>;

  /// Outputs for calls that are not among `items`, and so must be the conversation's. They came first.
  std::vector<ToolResult> outputs;
  /// Each tool message follows its call.
  std::vector<Item> items;
  /// The id of a call in the last reply among `items` that has no output, or empty.
  std::string unanswered;
  /// The field that they came from.
  std::string param;
};

/// A string, or an array of items.
Input read_items(Fields& body, const char* name);
/// Chat's `messages`.
Input read_chat_messages(Fields& body);

}  // namespace confab::openai
