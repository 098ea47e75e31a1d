#include "log/foreign/foreign_reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "log/foreign/values.hpp"

namespace confab::foreign {
namespace {

class ConversationReader {
 public:
  ConversationReader(JsonScanner& scanner, const Format& format, OnProgress progress, OnConversation take,
                     bool with_messages)
      : scanner_(scanner),
        format_(format),
        layout_(format.layout),
        progress_(std::move(progress)),
        take_(std::move(take)),
        with_messages_(with_messages) {}

  Task<> read_file() {
    const Json nothing = Json::object();
    while (const std::optional<char> next = co_await scanner_.peek()) {
      co_await (next == '[' ? read_list(nothing, true) : read_entry(nothing, true));
      co_await scanner_.accept(',');
    }
  }

 private:
  /// A conversation, or an object around lists of them.
  struct Entry {
    Json header;
    bool may_have_lists = false;
    bool has_lists = false;
    Thread thread;
    /// Where its messages were, as an index into `Layout::messages`.
    std::optional<std::size_t> source;
  };

  static bool is_among(const Paths& paths, std::string_view path) { return std::ranges::count(paths, path) > 0; }

  [[nodiscard]] bool leads_on(const std::string& prefix) const {
    const auto any_starts = [&prefix](const Paths& paths) {
      return std::ranges::any_of(paths, [&prefix](std::string_view path) { return path.starts_with(prefix); });
    };
    return any_starts(layout_.kept) || any_starts(layout_.messages) || any_starts(layout_.lists);
  }

  [[nodiscard]] Error unlike_the_rest(std::uint64_t line, std::string_view fault) const {
    return scanner_.error_at(line,
                             fmt::format("this is not as {} writes it: {}; export it again", layout_.program, fault));
  }

  [[nodiscard]] Json parse(std::string_view text, std::uint64_t line) const {
    try {
      return parse_leniently(text);
    } catch (const Error& error) {
      throw scanner_.error_at(line, fmt::format("the value that starts here is damaged: {}", error.what()),
                              error.code());
    }
  }

  /// Gives the line on which the next value starts.
  Task<std::uint64_t> next_line() {
    if (!co_await scanner_.peek()) throw scanner_.error_at(scanner_.line(), "the file ends here; it is cut short");
    co_return scanner_.line();
  }

  Task<> read_list(const Json& outer_header, bool is_outermost) {
    const std::uint64_t line = scanner_.line();
    co_await scanner_.accept('[');
    for (bool is_first = true; co_await scanner_.find_element(is_first, line); is_first = false)
      co_await read_entry(outer_header, is_outermost);
  }

  Task<> read_entry(const Json& outer_header, bool is_outermost) {
    const std::uint64_t line = co_await next_line();
    if (!co_await scanner_.accept('{')) throw unlike_the_rest(line, "a conversation should start here");
    Entry entry{.may_have_lists = is_outermost};
    entry.header = outer_header;
    co_await read_members("", entry, line);
    if (entry.source) {
      co_await take_(entry.header, entry.thread, line);
    } else if (!entry.has_lists) {
      throw unlike_the_rest(line, fmt::format("the object that starts here has no {:?}", layout_.messages.front()));
    }
  }

  Task<> read_members(std::string prefix, Entry& entry, std::uint64_t object_line) {
    for (bool is_first = true; const auto key = co_await scanner_.find_member(is_first, object_line);
         is_first = false) {
      const std::string path = prefix + key->substr(1, key->size() - 2);
      const std::uint64_t line = co_await next_line();
      const auto source =
          static_cast<std::size_t>(std::ranges::find(layout_.messages, path) - layout_.messages.begin());
      if (source < layout_.messages.size() && (entry.thread.is_empty() || source < entry.source)) {
        entry.source = source;
        entry.thread = Thread();
        co_await (with_messages_ ? read_messages(entry.thread, line) : scanner_.skip_value());
      } else if (is_among(layout_.kept, path)) {
        std::string text;
        co_await scanner_.take_value(text);
        entry.header[path] = parse(text, line);
      } else if (entry.may_have_lists && is_among(layout_.lists, path) && co_await scanner_.peek() == '[') {
        entry.has_lists = true;
        co_await read_list(inherited_from(entry.header), false);
      } else if (leads_on(path + '/') && co_await scanner_.accept('{')) {
        co_await read_members(path + '/', entry, line);
      } else {
        co_await scanner_.skip_value();
      }
    }
  }

  /// What tells of the whole account. An outer object's own id or title is not its conversations'.
  static Json inherited_from(const Json& header) {
    Json inherited = Json::object();
    for (const auto& [path, value] : header.get_ref<const Json::object_t&>()) {
      if (path.find('/') != std::string::npos) inherited[path] = value;
    }
    return inherited;
  }

  Task<> read_messages(Thread& thread, std::uint64_t line) {
    if (co_await scanner_.accept('{')) {
      for (bool is_first = true; const auto key = co_await scanner_.find_member(is_first, line); is_first = false)
        co_await read_message(thread, key->substr(1, key->size() - 2));
    } else if (!co_await scanner_.accept('[')) {
      std::string text;
      co_await scanner_.take_value(text);
      if (!parse(text, line).is_null()) throw unlike_the_rest(line, "a list of messages should start here");
    } else if (layout_.is_nested) {
      co_await read_nested(thread, line);
    } else {
      for (bool is_first = true; co_await scanner_.find_element(is_first, line); is_first = false)
        co_await read_message(thread, "");
    }
  }

  Task<> read_message(Thread& thread, std::string key) {
    const std::uint64_t line = co_await next_line();
    std::string text;
    co_await scanner_.take_value(text);
    add(thread, text, line, std::move(key));
  }

  /// The nesting is as deep as the conversation is long, so each message waits in a spool while its replies are read.
  Task<> read_nested(Thread& thread, std::uint64_t list_line) {
    struct List {
      std::uint64_t line = 0;
      /// Of the start of the message that it is in.
      std::uint64_t place = 0;
      bool is_first = true;
    };
    TextSpool waiting;
    for (std::vector<List> lists{{list_line}};;) {
      TextSpool::Entry message{.text = "{"};
      bool is_first = co_await scanner_.find_element(std::exchange(lists.back().is_first, false), lists.back().line);
      if (is_first) {
        message.line = scanner_.line();
        if (!co_await scanner_.accept('{')) throw unlike_the_rest(message.line, "a message should start here");
      } else if (lists.size() == 1) {
        co_return;
      } else {
        message = waiting.read(lists.back().place);
        lists.pop_back();
      }
      bool has_replies = false;
      while (const auto key = co_await scanner_.find_member(std::exchange(is_first, false), message.line)) {
        has_replies = *key == R"("children")" && co_await scanner_.accept('[');
        if (has_replies) break;
        message.text.append(message.text.size() > 1 ? "," : "").append(*key).append(":");
        co_await scanner_.take_value(message.text);
      }
      if (has_replies) {
        lists.push_back({scanner_.line(), waiting.add(message.text, message.line)});
      } else {
        add(thread, message.text + '}', message.line, "");
      }
    }
  }

  void add(Thread& thread, std::string_view text, std::uint64_t line, std::string key) {
    progress_("messages read", ++messages_);
    if (layout_.is_numbered) return thread.add_to_line(text, line);
    const Json message = parse(text, line);
    Stamp stamp = format_.stamp(message);
    if (stamp.id.empty()) stamp.id = std::move(key);
    thread.add_to_tree(text, line, stamp, message);
  }

  JsonScanner& scanner_;
  const Format& format_;
  const Layout& layout_;
  OnProgress progress_;
  OnConversation take_;
  bool with_messages_;
  std::uint64_t messages_ = 0;
};

}  // namespace

Task<> read_conversations(JsonScanner& scanner, const Format& format, OnProgress progress, OnConversation take) {
  ConversationReader reader(scanner, format, std::move(progress), std::move(take), true);
  co_await reader.read_file();
}

Task<> read_headers(JsonScanner& scanner, const Format& format, OnConversation take) {
  ConversationReader reader(scanner, format, {}, std::move(take), false);
  co_await reader.read_file();
}

}  // namespace confab::foreign
