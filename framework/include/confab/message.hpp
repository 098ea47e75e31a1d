#pragma once

#include <algorithm>
#include <array>
#include <confab/environment.hpp>
#include <confab/quote.hpp>
#include <confab/store.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace confab {

/// Data that only the provider which made it understands, such as a signature. No other provider is given it.
struct Opaque {
  std::string maker;
  std::string json;

  bool operator==(const Opaque&) const = default;
};

struct Text {
  std::string text;
  /// A model's word on its progress. It is replayed to models, but is no part of the answer.
  bool commentary = false;
  /// A service made it from the recording that comes before it in the message.
  bool transcribed = false;

  bool operator==(const Text&) const = default;
};

/// Either `media_type` and base64 `data`, or a `url`.
///
/// A stored one has its `digest` and `size` in place of `data`, and `Context::read_file` gives its bytes. Providers and
/// `TurnContext::message` always have `data`.
struct Image {
  std::string media_type;
  std::string data;
  std::string url;
  /// The SHA-256 of its bytes, in hexadecimal.
  std::string digest;
  std::uint64_t size = 0;
  /// Of one that came as an `Attachment`.
  std::string name;

  bool operator==(const Image&) const = default;
};

/// The media types that an `Image` can have. Any other picture is an `Attachment`.
inline constexpr std::array<std::string_view, 4> image_types{"image/png", "image/jpeg", "image/gif", "image/webp"};
constexpr bool is_image_type(std::string_view media_type) {
  return std::ranges::find(image_types, media_type) != image_types.end();
}

/// Shared, since files are large.
using FileBytes = std::shared_ptr<const std::string>;

/// A document, a recording or any other file. To send one, give its `name` and `bytes`; confab fills in the rest when
/// it stores the message, and one that proves to be an image becomes an `Image`.
struct Attachment {
  /// What a request carries of it.
  enum class Form : std::uint8_t { name, text, file };

  std::string name;
  /// Null once it is stored; `Context::read_file` gives them. A provider gets an `Attachment` only as the file itself,
  /// with these, and only if its rules say that it takes PDFs.
  FileBytes bytes;
  /// A sender's is only a hint.
  std::string media_type;
  /// As in `Image`.
  std::string digest;
  std::uint64_t size = 0;
  /// 0 for a kind of file that has none.
  std::uint32_t pages = 0;
  /// The estimated size of its text; 0 if it has none.
  std::int64_t text_tokens = 0;
  /// Why it has no text, in words for its sender.
  std::string fault;
  /// That fault was this machine's, such as a missing program, and says nothing against the file.
  bool fault_may_pass = false;
  /// See `Context::end_user`: whose recall finds its text.
  std::string end_user;
  /// In a tool's message: it is for the user, and the model is told only its name.
  bool for_user = false;
  /// Chosen for each model, and not stored.
  Form form = Form::name;

  bool operator==(const Attachment&) const = default;
};

struct ToolCall {
  std::string id;
  std::string name;
  /// As the model wrote them, so not always valid JSON.
  std::string arguments;
  /// Later turns see only a line which says that the tool ran.
  bool transient = false;

  bool operator==(const ToolCall&) const = default;
};

struct ToolResult {
  std::string call_id;
  std::string text;
  bool is_error = false;
  /// As in a `Note`.
  std::vector<Quote> quotes;

  bool operator==(const ToolResult&) const = default;
};

struct Reasoning {
  std::string text;

  bool operator==(const Reasoning&) const = default;
};

/// Text that a plugin attached to a user's message. It is stored as a record of its own, and is a part only in views.
struct Note {
  std::string from;
  std::string text;
  /// What is still to be filled into `text`, in order. Empty in a request.
  std::vector<Quote> quotes;

  bool operator==(const Note&) const = default;
};

/// A part of a type that this release does not know, or whose whole content is its opaque data.
struct OtherPart {
  std::string type;

  bool operator==(const OtherPart&) const = default;
};

class Part {
 public:
  using Content = std::variant<Text, Image, ToolCall, ToolResult, Reasoning, Note, OtherPart, Attachment>;

  template <std::convertible_to<Content> T>
  Part(T content, Opaque opaque = {}) : content_(std::move(content)), opaque_(std::move(opaque)) {}

  /// Null for a part of another type.
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&content_);
  }
  template <class T>
  [[nodiscard]] T* as() {
    return std::get_if<T>(&content_);
  }
  [[nodiscard]] const Opaque& opaque() const { return opaque_; }
  void set_opaque(Opaque opaque) { opaque_ = std::move(opaque); }

  bool operator==(const Part&) const = default;

 private:
  friend class Message;

  /// A bit for each type of content.
  [[nodiscard]] std::uint32_t kind() const { return 1U << content_.index(); }
  template <class T, std::size_t... index>
  static constexpr std::uint32_t kind_of(std::index_sequence<index...> /*all*/) {
    return ((std::same_as<T, std::variant_alternative_t<index, Content>> ? 1U << index : 0U) | ...);
  }

  Content content_;
  Opaque opaque_;
};

enum class Role : std::uint8_t { user, assistant, tool };
std::string_view to_string(Role role);

struct MessageFields {
  Role role = Role::user;
  std::vector<Part> parts;
  /// Who wrote a user's message, or an operator's.
  std::string author;
  /// The caller's JSON object, or empty. The model never sees it.
  std::string metadata;
  /// The reply broke off.
  bool partial = false;
  Opaque opaque;
  /// Where it stands in the transcript; all zero for a message that is not stored.
  Seq seq = 0;
  std::uint64_t turn = 0;
  Time time;
  /// Of an assistant's message: `author`, a person, wrote it in the bot's place. In a view its text says so.
  bool by_operator = false;
};

/// An immutable, provider-neutral message. Copies share their content. Bot's thread only.
class Message {
 public:
  /// Makes all its text valid UTF-8.
  explicit Message(MessageFields fields);
  Message(Role role, std::string text);

  [[nodiscard]] const MessageFields& fields() const { return shared_->fields; }
  [[nodiscard]] Role role() const { return shared_->role; }
  [[nodiscard]] const std::vector<Part>& parts() const { return fields().parts; }
  [[nodiscard]] Seq seq() const { return shared_->seq; }
  [[nodiscard]] std::uint64_t turn() const { return fields().turn; }

  /// Its `Text` parts but for commentary, joined by blank lines.
  [[nodiscard]] std::string text() const;
  template <class T>
  [[nodiscard]] bool has() const {
    return (shared_->kinds & Part::kind_of<T>(std::make_index_sequence<std::variant_size_v<Part::Content>>())) != 0;
  }
  /// The same message with other content.
  [[nodiscard]] Message with_parts(std::vector<Part> parts) const;

  /// Errs high, for any model. Hooks have a count that is corrected for theirs.
  [[nodiscard]] std::int64_t estimated_tokens() const { return shared_->tokens; }
  /// For providers: what `encode` gives, computed once for as long as the same `encoder` asks.
  [[nodiscard]] const std::string& wire_form(const void* encoder,
                                             const std::function<std::string(const Message&)>& encode) const;

 private:
  friend class MessageCache;

  /// Each turn goes over its window several times. What it asks comes first, so that it fetches little memory.
  struct Shared {
    using Count = std::pair<const void*, std::int64_t>;

    Role role = Role::user;
    /// Of all its parts.
    std::uint32_t kinds = 0;
    Seq seq = 0;
    std::int64_t tokens = 0;
    std::array<Count, 2> counts{};
    const void* encoder = nullptr;
    std::string wire_form;
    std::vector<Count> more_counts;
    MessageFields fields;
  };

  std::shared_ptr<Shared> shared_;
};

}  // namespace confab
