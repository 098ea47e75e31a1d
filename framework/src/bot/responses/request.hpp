#pragma once

#include <confab/error.hpp>
#include <confab/store.hpp>
#include <confab/turn.hpp>
#include <variant>

namespace confab::openai {

/// A system or developer message. It joins the instructions of its own turn and of all later ones.
struct Directive {
  std::string role;
  std::string text;
};

/// Something of a request that was copied from a stored item, and is to be erased with that.
struct Copy {
  Scope conversation;
  Seq seq = 0;
  Role role = Role::user;
  /// One of its parts, by which it is found among the request's messages.
  Part part;
};

struct Input {
  using Item = std::variant<MessageFields, Directive>;

  /// A tool's result, and its images and files.
  struct Output {
    [[nodiscard]] MessageFields message() const {
      MessageFields fields{.role = Role::tool, .parts = {result}};
      fields.parts.insert(fields.parts.end(), files.begin(), files.end());
      return fields;
    }

    ToolResult result;
    std::vector<Part> files;
  };

  /// Outputs for calls that are not among `items`, and so must be the conversation's. They came first.
  std::vector<Output> outputs;
  /// Each tool message follows its call.
  std::vector<Item> items;
  /// The id of a call in the last reply among `items` that has no output, or empty.
  std::string unanswered;
  std::vector<Copy> copies;
  /// The field that they came from.
  std::string param;
};

/// What a request to either route asks for.
struct TurnRequest {
  /// For one that is no person's: it is not stored, sees nobody's memory, and runs none of the bot's tools.
  void make_impersonal() {
    is_stored = false;
    is_impersonal = true;
    settings.with_bots_tools = false;
  }

  std::string bot;
  Input input;
  /// Its `instructions` are the request's own.
  TurnSettings settings;
  /// A JSON object.
  std::string metadata;
  /// JSON, as it was sent; empty if it was not.
  std::string tool_choice;
  /// The output's format has `strict: false`, which is only echoed.
  bool has_loose_format = false;
  std::optional<std::string> user;
  /// The kind of summary that was asked for. Without one, the output has no reasoning.
  std::optional<std::string> reasoning_summary;
  bool streams = false;
  bool is_stored = false;

  /// Only for a response.
  std::optional<std::string> previous_response;
  std::optional<std::string> conversation;
  bool in_background = false;
  /// `Idempotency-Key`, and what tells this request from another under that key.
  std::optional<std::string> key;
  std::string digest;

  /// Only for a chat completion.
  bool streams_usage = false;
  bool is_impersonal = false;
  bool is_kept_chat = false;
};

/// An error that blames one field of a request.
class FieldError : public Error {
 public:
  FieldError(Errc kind, std::string fault_name, const std::string& message, std::string field_name)
      : Error(kind, message), name(std::move(fault_name)), field(std::move(field_name)) {}

  /// As in "previous_response_not_found".
  std::string name;
  std::string field;
};

/// `fault` goes on from the field's name, as in "must be a string".
inline FieldError bad_param(const std::string& param, std::string_view fault, std::string name = "invalid_value") {
  return {Errc::invalid_input, std::move(name), '`' + param + "` " + std::string(fault), param};
}

}  // namespace confab::openai
