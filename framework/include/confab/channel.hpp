#pragma once

#include <confab/error.hpp>
#include <confab/message.hpp>
#include <confab/options.hpp>
#include <confab/plugin.hpp>
#include <confab/state.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// A chat platform needs only its wire code: a `Channel`. The inbox and outbox, access, commands, approvals, Markdown,
/// splitting and retries are confab's. Ids here are the platform's own; confab puts the channel's name before them.
namespace confab {

struct Chat {
  /// Owns the history: the other person's id in a direct chat, and else the group's.
  std::string id;
  /// Where messages to it go, in the channel's own terms.
  std::string room;
  /// A part of the chat that has its own conversation, or empty.
  std::string topic;
};

/// A document, a recording or any other file that the platform holds.
struct RemoteFile {
  /// What `Channel::download` takes.
  std::string id;
  std::string name;
  /// These two are the sender's word, and may be left out. A file that is too large by it is not downloaded.
  std::string media_type;
  std::uint64_t size = 0;
};

/// Words that a message brings along, and that its sender did not just type. The model sees them marked as quoted, and
/// they are never a command.
struct QuotedMessage {
  enum class Kind : std::uint8_t {
    /// The message that is replied to.
    reply,
    /// The part of that message which the sender picked.
    excerpt,
    forward,
  };

  Kind kind = Kind::reply;
  /// A name for people to read, or empty if it is unknown.
  std::string author;
  bool is_from_bot = false;
  std::string text;
  /// As in `Incoming`.
  std::vector<std::string> images;
  std::vector<RemoteFile> files;
};

/// A message for the bot: any in a direct chat, and in a group one that mentions the bot or replies to it.
struct Incoming {
  /// The same whenever this message is delivered, and for no other message of the channel.
  std::string id;
  Chat chat;
  std::string sender;
  std::string sender_name;
  /// Without a mention of the bot at its start, so that a command begins with its slash.
  std::string text;
  /// What `Channel::download` takes.
  std::vector<std::string> images;
  /// Comes back in `Outgoing`.
  std::string reply_to;
  /// For a message that cannot be read: the bot says this in place of an answer, only once in each room.
  std::string apology;
  std::vector<QuotedMessage> quotations;
  std::vector<RemoteFile> files;
  /// The platform's name for the message in its room, which its edits share. For a press, that of the bot's message.
  std::string message_id;
  /// It is the whole new content of the message with that `message_id`, under an `id` of its own.
  bool is_edit = false;
  /// For the press of a button, which has no text: its `Button::value`.
  std::string pressed;
  /// More of it may be on its way, as with a photo of an album, so its answer waits a moment. A long text does anyway.
  bool may_continue = false;
};

/// Text without markup, and how to show its parts.
struct StyledText {
  enum class Style : std::uint8_t { bold, italic, struck, code, code_block, quote, link };
  struct Span {
    Style style = Style::bold;
    /// Offsets in bytes.
    std::size_t begin = 0;
    std::size_t end = 0;
    /// A link's `http`, `https` or `mailto` URL, or a code block's language if it names one.
    std::string detail;
  };

  /// Outside code, a word joiner follows each `@` that begins a word, so that it is no mention.
  std::string text;
  /// Nested properly, outer ones first, and none empty.
  std::vector<Span> spans;
};

struct Button {
  std::string label;
  /// Comes back as `Incoming::pressed`: up to 64 of `A-Za-z0-9_:-`.
  std::string value;
};

/// A slash command, for the platform's own menu.
struct MenuEntry {
  /// As in `Command`.
  std::string name;
  std::string argument;
  std::string help;
};

/// One message of a reply.
struct Outgoing {
  /// The same on every try, across restarts too, and for no other message: up to 32 of `0-9a-f-`.
  std::string key;
  Chat chat;
  /// From the message that is answered; empty for a reminder or any other post.
  std::string reply_to;
  /// Counts from 0.
  std::size_t piece = 0;
  /// Not blank, within `Channel::max_length`, and with at most 100 spans.
  StyledText content;
  /// What `Channel::show_draft` last gave for this key, or empty. The message takes that draft's place.
  std::string draft;
  /// Up to five, in one row; none unless `Channel::has_buttons`.
  std::vector<Button> buttons;
};

class Inbox {
 public:
  virtual ~Inbox() = default;

  /// As last stored; null at first.
  [[nodiscard]] virtual const Json& cursor() const = 0;
  /// Stores the messages that are new, and then the cursor. Acknowledge them to the platform only after this.
  virtual Task<> store(std::vector<Incoming> messages, Json cursor) = 0;
  /// The channel's own state, for the whole bot.
  [[nodiscard]] virtual State state() const = 0;
};

/// Calls overlap, but those for one chat come in order. Each wait needs a deadline.
///
/// After an `Error` the call is made again, when its `retry_after` or a growing pause has passed. To give up on one
/// message for good, throw `request_refused`.
class Channel {
 public:
  virtual ~Channel() = default;

  /// Waits for messages and stores them. It is called again whenever it returns, and is cancelled at the end.
  virtual Task<> receive(Inbox& inbox) = 0;
  /// Returns once the platform has the message. It may have had it already, from a try whose outcome was lost.
  virtual Task<> send(const Outgoing& message) = 0;

  /// For one message, in UTF-16 units, the URLs of links included. At least 256.
  [[nodiscard]] virtual std::size_t max_length() const { return 4096; }
  /// For a platform whose limit counts markup too: if a message would be too long as it is sent, it is split sooner.
  [[nodiscard]] virtual bool fits(const StyledText& /*content*/) const { return true; }
  /// Called every four seconds while an answer is made, and then once with `false`. A failure is ignored.
  virtual Task<> show_typing(const Chat& /*chat*/, bool /*is_typing*/) { co_return; }
  /// The bytes of an image or a file. Throws `too_large` past `max_bytes`.
  virtual Task<std::string> download(const std::string& /*id*/, std::size_t /*max_bytes*/) { co_return ""; }
  /// The room for a post. `chat.room` is where the chat last wrote, or empty.
  virtual Task<std::string> find_room(const Chat& chat) { co_return chat.room.empty() ? chat.id : chat.room; }
  /// For `confab doctor`, which calls nothing else: tries the token, and neither takes nor sends any message. Returns a
  /// few words, such as "signed in as @name", or none if the channel cannot say. An `Error` says how to mend the fault.
  virtual Task<std::string> check() { co_return ""; }
  /// As `send`, for a file with its `bytes`; the message's content is its name. A reply's files follow its text. If one
  /// is given up, or keeps failing while text gets through, the chat is told why.
  virtual Task<> send_file(const Outgoing& /*message*/, const Attachment& /*file*/) {
    throw Error(Errc::request_refused, "this channel cannot carry files");
  }

  /// The least time between two drafts in `chat`, though a reply's first words may follow a tool's name after a second.
  /// Nothing, if the channel shows none there.
  [[nodiscard]] virtual std::optional<Duration> draft_interval(const Chat& /*chat*/) const { return std::nullopt; }
  /// Shows a message that is still being written: a new one, or in place of `message.draft`. Returns what names it,
  /// which is not empty and is stored. After a lost outcome it is called again with the same key and no `draft`, and
  /// should then find the first. A failure only costs that draft, and its `retry_after` is kept.
  virtual Task<std::string> show_draft(const Outgoing& /*message*/) { co_return ""; }
  /// Takes back a draft that no message replaces; its key is not used again. One that is gone already counts as taken
  /// back.
  virtual Task<> withdraw_draft(const Chat& /*chat*/, const std::string& /*draft*/) { co_return; }

  [[nodiscard]] virtual bool has_buttons() const { return false; }
  /// Called once a press or an operator has settled what the buttons were for. A failure is ignored.
  virtual Task<> remove_buttons(const Chat& /*chat*/, const std::string& /*message_id*/) { co_return; }
  /// Called beside `receive` whenever the channel starts. Leave out an entry whose name the platform would refuse.
  virtual Task<> offer_commands(const std::vector<MenuEntry>& /*menu*/) { co_return; }
  /// Called in place of `send` for a message with buttons. Returns the `message_id` that a press would have, or
  /// nothing: the buttons then stay when their call is settled at the desk, and only say so when pressed.
  virtual Task<std::string> send_with_buttons(const Outgoing& message) {
    co_await send(message);
    co_return "";
  }
};

/// `allow`, which every channel has among its options. `check` judges an id, and is not asked about `*`.
Option allow_option(Option::Check check = {});
/// `stream`, for a channel that shows drafts. `run_channel` reads it.
Option stream_option();

/// For the factory of a type that was added with `Registry::add_channel`: has `confab serve` run `channel`.
///
/// Of the bot's own message, a reply quotes at most 2 KiB to the model. In what the bot sends, headings become bold, a
/// table becomes a code block, HTML is text and an image is a link. A long reply is split at a paragraph, or failing
/// that a line, a sentence or a word. In an outage a send is tried at least once a minute, without end. A command runs
/// at most once: if a crash catches one, the bot says so.
void run_channel(PluginSetup& setup, std::shared_ptr<Channel> channel);

/// Judges whether an id, such as "telegram:123", can be a person or a group on one of the bot's channels.
Option::Check recipient_check(const PluginSetup& setup);

/// The topic that the turn's message came from, or empty.
std::string topic_of(const TurnContext& turn);

}  // namespace confab
