#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bot/responses/ids.hpp"
#include "log/outcome/progress.hpp"

/// Records as OpenAI's items. A reply is one item for its text, and one for each call. In a response's output,
/// one for its reasoning may come first.
namespace confab::openai {

/// What a tool sent to the user.
struct SentFile {
  /// Empty in a response that is not stored, which has to carry the `bytes` themselves.
  std::string id;
  Attachment file;
};

/// Sets texts apart where they have to be joined.
constexpr std::string_view between_replies = "\n\n";
/// The kind in the id of a reasoning item.
constexpr std::string_view reasoning_kind = "rs";

struct Item {
  [[nodiscard]] std::string id() const;
  /// Items sort by this as their records do.
  [[nodiscard]] std::pair<Seq, std::size_t> position() const { return {place.seq, place.part}; }

  /// For a reply's text, at the anchor of its delivery.
  Place place;
  /// The record that holds it.
  Seq seq = 0;
  /// Exactly one of these four.
  std::optional<ToolCall> call;
  std::optional<ToolResult> result;
  std::string role;
  bool is_reasoning = false;

  /// A user's message has `parts`, as has a result with files; any other has `text`.
  std::vector<Part> parts;
  std::string text;
  /// The sizes of the pieces in which `text` was streamed.
  std::vector<std::uint32_t> pieces;
  /// Of reasoning: how many came before those, and were taken back.
  std::uint32_t withdrawn = 0;
  bool is_partial = false;
  /// In a response's output: those that were sent since the text before.
  std::vector<SentFile> cited;
};

Item reply_item(const std::string& conversation, const Message& reply, const std::optional<Delivery>& delivery);
/// `reply` is null if the model call ended without one, which leaves the item empty.
Item reasoning_item(const std::string& conversation, const Message* reply, const Delivery::Thinking& thinking);
std::vector<Item> call_items(const std::string& conversation, const Message& reply);
/// Of consecutive records, in order.
std::vector<Item> items_of(const std::string& conversation, std::span<const Record> records);

}  // namespace confab::openai
