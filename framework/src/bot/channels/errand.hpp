#pragma once

#include <confab/channel.hpp>
#include <confab/message.hpp>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bot/channels/showings.hpp"

namespace confab::channels {

/// A part of a reply.
struct Passage {
  enum class Form : std::uint8_t { plain, markdown, code };

  Form form = Form::plain;
  std::string text;
};

/// An entry of a chat's queue, from a message's arrival until the platform has all of its reply. Each stage is stored
/// before its work begins, so that a restart knows what may have happened. docs/formats/channels.md has the stored
/// form.
struct Errand {
  /// A press has the command that it stands for as its text.
  enum class Kind : std::uint8_t { message, edit, press };
  enum class Stage : std::uint8_t {
    waiting,
    /// Its command may have run.
    commanding,
    /// Its turn may have been opened, behind record `after`.
    asking,
    /// The turn that was parked at record `after` may have gone on.
    proceeding,
    sending,
  };

  static Errand decode(std::string_view stored);
  [[nodiscard]] std::string encode() const;

  /// Adds to the reply, unless `text` is blank.
  void say(std::string text, Passage::Form form = Passage::Form::plain);
  /// That piece of its reply.
  [[nodiscard]] Outgoing message(std::size_t piece, StyledText content) const;

  /// Also that of its turn.
  std::string id;
  /// Random. The keys of its outgoing messages begin with it.
  std::string key;
  Chat chat;
  std::string reply_to;
  /// With the channel's name before it. Empty for a post that the bot's file asked for.
  std::string author;
  std::string author_name;
  bool is_post = false;
  std::vector<Part> parts;
  /// These are downloaded only for its turn.
  std::vector<std::string> images;
  std::vector<RemoteFile> files;
  std::string fallback;
  Kind kind = Kind::message;
  /// These two are as in `Incoming`.
  std::string message_id;
  bool may_continue = false;

  Stage stage = Stage::waiting;
  std::string conversation;
  Seq after = 0;
  /// It was taken up while an earlier errand was in hand.
  bool is_ahead = false;
  /// What goes to the model before its own content, such as the edits that were noted.
  std::vector<Part> before;
  /// For an edit: the turn that it replaces.
  std::uint64_t undoes = 0;
  /// For `/stop`: the keys of the errands whose turns it ends.
  std::vector<std::string> stops;
  /// By piece, what `Channel::show_draft` gave; empty while that is unknown.
  std::vector<std::string> drafts;
  std::vector<Passage> reply;
  /// For the last piece of the reply, on a channel that has buttons.
  std::vector<Button> buttons;
  /// Stored files of `conversation`, which follow the reply's text.
  std::vector<Attachment> reply_files;
  /// The pieces of the reply, and then its files, that the platform has.
  std::size_t sent = 0;
  /// For a command: what its chat had been shown when it was sent.
  std::vector<Showing> seen;
  /// What the chat will have been shown, once the platform has the reply.
  std::optional<Showing> shows;
};

/// Of an errand, an `Incoming` or a `QuotedMessage`.
bool has_files(const auto& message) { return !message.images.empty() || !message.files.empty(); }

/// Whether a message without files is a slash command.
bool is_command_line(std::string_view text);
/// Nothing unless the errand still waits, and is a command.
std::optional<std::string> command_line_of(const Errand& errand);

/// Text, images and files alone.
Json encode_parts(const std::vector<Part>& parts);
std::vector<Part> decode_parts(const Json& stored);

}  // namespace confab::channels
