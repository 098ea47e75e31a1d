#pragma once

#include <confab/message.hpp>
#include <confab/text.hpp>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "log/foreign/skipped.hpp"

/// What is particular to each program whose exports are read. docs/formats/chat-logs.md has the rules.
namespace confab::foreign {

/// An image or document of a message. With none of `path`, `id` and `bytes`, the export only names it.
struct FileSource {
  std::string name;
  /// See `ExportFiles`.
  std::string path;
  std::string id;
  FileBytes bytes;
};

/// A message as it was on screen.
struct Said {
  Role role = Role::user;
  std::string text;
  std::vector<FileSource> files;
  /// Of a user's message that is not the owner's: an id, and the name to put before the text.
  std::string author;
  std::string speaker;
};

/// Where a message stands.
struct Stamp {
  /// If empty, its key or else its content and place stand for it.
  std::string id;
  /// None if it follows the message before it in the file.
  std::optional<std::string> parent;
  std::optional<Time> time;
  /// An earlier export may have had other words under this id.
  bool may_be_edited = false;
};

/// Digests of the ids of a conversation's first and last message, for an export that gives it no id of its own.
struct Ends {
  std::uint64_t first = 0;
  std::uint64_t last = 0;
};

struct Heading {
  /// The same in every export that has this conversation.
  std::string id;
  std::string title;
  std::optional<Time> time;
  /// Whose it is, if one file could have several people's.
  std::string account;
  /// It holds nothing but credentials.
  bool is_secret = false;
};

struct Setting {
  /// The values of `Layout::kept`, by path.
  const Json& header;
  /// The ids of the person who imports.
  const std::set<std::string>& person;
  SkipCounts& skipped;
};

/// A path is the keys from a conversation's object down, joined by slashes. Arrays add nothing to it.
using Paths = std::vector<std::string_view>;

struct Layout {
  std::string_view program;
  /// How its conversations' ids start.
  std::string_view id_prefix;
  /// Any of these in a file's first object shows that it is of this program.
  Paths telling;
  /// Small values that are needed. All that is not listed here is passed over unread.
  Paths kept;
  /// Where the array or object of messages may be, the best first.
  Paths messages;
  /// Among `kept`: the id of the last message on screen. Without one, that is the newest which has no reply.
  Paths current;
  /// Arrays of conversations within a file's outermost object.
  Paths lists;
  /// A message may hold its replies, under `children`.
  bool is_nested = false;
  /// Messages have rising numbers for ids, and no branches.
  bool is_numbered = false;
  /// Its headings have an `account`.
  bool has_accounts = false;
};

/// A message's JSON may be of any shape. Only a fault that would lose words in silence is thrown.
class Format {
 public:
  explicit Format(Layout of_program) : layout(std::move(of_program)) {}
  virtual ~Format() = default;

  [[nodiscard]] virtual Heading heading(const Json& header, Ends ends) const = 0;
  [[nodiscard]] virtual Stamp stamp(const Json& message) const = 0;
  /// None for one that is left out. It counts all that it leaves out.
  [[nodiscard]] virtual std::optional<Said> decode(const Json& message, const Setting& setting) const = 0;

  const Layout layout;
};

const Format& chatgpt();
const Format& claude();
const Format& librechat();
const Format& open_webui();
const Format& sharegpt();
const Format& telegram();

}  // namespace confab::foreign
