#include "reader.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/trim.hpp>

namespace confab::slack {
namespace {

constexpr std::size_t max_remembered = 2000;

/// Empty unless the message is a reply in a thread.
std::string root_of(const Json& message) {
  const std::string root = text_field(message, {"thread_ts"});
  return root == text_field(message, {"ts"}) ? "" : root;
}

/// In a group each thread is a topic. In a direct chat it is only where the answer goes.
Incoming incoming_from(std::string sender, const Room& room, std::string thread) {
  Incoming incoming{.chat = {.id = room.is_direct ? sender : room.id, .room = room.id}, .sender = std::move(sender)};
  (room.is_direct ? incoming.reply_to : incoming.chat.topic) = std::move(thread);
  return incoming;
}

bool is_direct_id(const std::string& room) { return room.starts_with('D'); }

/// Not `/approve`, which must never reach another call than the one that its sender is looking at.
bool is_about_last_reply(std::string_view line) {
  constexpr std::array names{"/undo", "/retry", "/why", "/compact"};
  return std::ranges::count(names, line.substr(0, line.find(' '))) > 0;
}

}  // namespace

void Reader::start(std::string me) {
  me_ = std::move(me);
  threads_.clear();
  names_.clear();
}

bool Reader::is_from_person(const Json& message) const {
  constexpr std::array spoken{"", "file_share", "me_message", "thread_broadcast"};
  const std::string sender = text_field(message, {"user"});
  return std::ranges::count(spoken, text_field(message, {"subtype"})) > 0 && text_field(message, {"bot_id"}).empty() &&
         !sender.empty() && sender != me_ && sender != "USLACKBOT";
}

bool Reader::mentions_me(const Json& message) const {
  return mentioned_in(text_field(message, {"text"})).contains(me_);
}

void Reader::note(Thread& thread, const Json& message, const Room& room) const {
  const bool is_reply = !root_of(message).empty();
  if (!is_reply) thread.root = message;
  if (!is_from_person(message)) return;
  const std::string sender = text_field(message, {"user"});
  const std::string time = text_field(message, {"ts"});
  if (thread.person.empty()) thread.person = sender;
  if (thread.shared_at.empty() && sender != thread.person) thread.shared_at = time;
  const bool is_to_me = room.is_direct ? is_reply : mentions_me(message) || text_field(thread.root, {"user"}) == me_;
  if (thread.addressed_at.empty() && is_to_me) thread.addressed_at = time;
}

Task<const Reader::Thread*> Reader::follow_thread(const Json& reply, const Room& room) {
  const std::string key = room.id + root_of(reply);
  if (!threads_.contains(key)) {
    const std::string starter = text_field(reply, {"parent_user_id"});
    const bool is_anothers = !starter.empty() && starter != me_ && starter != text_field(reply, {"user"});
    if (is_anothers && !mentions_me(reply)) co_return nullptr;
    const Json arguments{{"channel", room.id}, {"ts", root_of(reply)}};
    Thread thread;
    for (const Json& message : co_await api_.list_all("conversations.replies", arguments, "messages"))
      note(thread, message, room);
    if (threads_.size() == max_remembered) threads_.clear();
    threads_[key] = std::move(thread);
  }
  note(threads_[key], reply, room);
  co_return &threads_[key];
}

Task<std::optional<Incoming>> Reader::read_message(const Json& message, Room room) {
  if (!is_from_person(message)) co_return std::nullopt;
  const std::string time = text_field(message, {"ts"});
  const std::string root = root_of(message);
  const Thread* thread = nullptr;
  if (!root.empty()) thread = co_await follow_thread(message, room);
  // While one person is alone with the bot in a thread, they need not mention it again.
  const bool goes_on = thread != nullptr && !thread->addressed_at.empty() && thread->addressed_at <= time &&
                       (thread->shared_at.empty() || time < thread->shared_at) &&
                       mentioned_in(text_field(message, {"text"})).empty();
  if (!room.is_direct && !goes_on && !mentions_me(message)) co_return std::nullopt;

  Incoming incoming = incoming_from(text_field(message, {"user"}), room, root.empty() && !room.is_direct ? time : root);
  incoming.id = fmt::format("{}:{}", room.id, time);
  incoming.message_id = time;
  if (thread != nullptr && thread->addressed_at == time && !thread->root.is_null()) {
    co_await learn_names(thread->root);
    incoming.quotations = forwards_in(thread->root, names_, me_);
    incoming.quotations.insert(incoming.quotations.begin(),
                               quotation_of(QuotedMessage::Kind::reply, thread->root, names_, me_));
  }
  co_await learn_names(message);
  incoming.sender_name = co_await name_of(incoming.sender);
  ChatContent content = read_content(message, names_, me_);
  incoming.text = std::move(content.text);
  incoming.images = std::move(content.images);
  incoming.files = std::move(content.files);
  for (QuotedMessage& forward : forwards_in(message, names_, me_)) incoming.quotations.push_back(std::move(forward));
  co_return incoming;
}

Task<std::optional<Incoming>> Reader::read_event(const Json& event) {
  const Room room{text_field(event, {"channel"}), field(event, {"channel_type"}) == "im"};
  if (field(event, {"subtype"}) != "message_changed") co_return co_await read_message(event, room);
  // A link's preview, or a reply to it, changes a message too.
  const Json& message = field(event, {"message"});
  if (!message.contains("edited") || field(message, {"text"}) == field(event, {"previous_message", "text"}))
    co_return std::nullopt;
  std::optional<Incoming> edit = co_await read_message(message, room);
  if (edit) {
    edit->id += ':' + text_field(event, {"event_ts"});
    edit->is_edit = true;
  }
  co_return edit;
}

Task<std::optional<Incoming>> Reader::read_command(const Json& command) {
  const std::string sender = text_field(command, {"user_id"});
  Room room{.id = text_field(command, {"channel_id"})};
  room.is_direct = is_direct_id(room.id);
  if (room.is_direct) {
    // It may have been typed in a chat with somebody else.
    room.id = co_await api_.direct_room(sender);
  } else {
    const Json arguments{{"channel", room.id}};
    const Json found = co_await api_.look_up("conversations.info", arguments);
    if (found.is_null() || field(found, {"channel", "is_member"}) == false) co_return std::nullopt;
  }
  Incoming incoming = incoming_from(sender, room, "");
  incoming.id = text_field(command, {"trigger_id"});
  incoming.sender_name = co_await name_of(sender);
  const std::string line = boost::trim_copy(read_text(text_field(command, {"text"}), names_));
  incoming.text = line.starts_with('/') ? line : '/' + (line.empty() ? "help" : line);
  if (!room.is_direct && is_about_last_reply(incoming.text))
    incoming.chat.topic = co_await latest_thread(room.id, sender);
  co_return incoming;
}

Task<std::string> Reader::latest_thread(std::string room, std::string person) {
  const Json arguments{{"channel", std::move(room)}, {"limit", 100}};
  const Json page = co_await api_.look_up("conversations.history", arguments);
  std::string thread;
  std::string newest;
  for (const Json& root : field(page, {"messages"})) {
    const Json& repliers = field(root, {"reply_users"});
    const auto is_in = [&](const std::string& user) {
      return text_field(root, {"user"}) == user || std::find(repliers.begin(), repliers.end(), user) != repliers.end();
    };
    const std::string time = std::max(text_field(root, {"ts"}), text_field(root, {"latest_reply"}));
    if (time <= newest || !is_in(person) || (!is_in(me_) && !mentions_me(root))) continue;
    newest = time;
    thread = text_field(root, {"ts"});
  }
  co_return thread;
}

Task<std::optional<Incoming>> Reader::read_press(const Json& interaction) {
  const Json& actions = field(interaction, {"actions"});
  const Json& message = field(interaction, {"message"});
  if (field(interaction, {"type"}) != "block_actions" || actions.empty() || text_field(message, {"user"}) != me_ ||
      field(interaction, {"container", "type"}) != "message")
    co_return std::nullopt;
  const std::string room = text_field(interaction, {"channel", "id"});
  Incoming incoming =
      incoming_from(text_field(interaction, {"user", "id"}), {room, is_direct_id(room)}, root_of(message));
  incoming.id = text_field(interaction, {"trigger_id"});
  incoming.sender_name = co_await name_of(incoming.sender);
  incoming.message_id = text_field(message, {"ts"});
  incoming.pressed = text_field(actions.front(), {"value"});
  co_return incoming;
}

/// Only a few, since an event must be acknowledged within three seconds.
Task<> Reader::learn_names(const Json& message) {
  constexpr std::size_t max_names = 5;
  if (names_.size() > max_remembered) names_.clear();
  std::set<std::string> people = mentioned_in(text_field(message, {"text"}));
  while (people.size() > max_names) people.erase(people.begin());
  if (message.contains("user")) people.insert(text_field(message, {"user"}));
  for (const std::string& person : people) co_await name_of(person);
}

/// Empty if Slack does not say now.
Task<std::string> Reader::name_of(std::string person) {
  if (const auto known = names_.find(person); known != names_.end()) co_return known->second;
  const Json arguments{{"user", person}};
  try {
    const Json found = co_await api_.look_up("users.info", arguments, Duration::zero());
    std::string name = text_field(found, {"user", "profile", "display_name"});
    if (name.empty()) name = text_field(found, {"user", "profile", "real_name"});
    co_return names_[person] = name.empty() ? person : name;
  } catch (const Error& error) {
    if (error.code() == Errc::cancelled) throw;
  }
  co_return "";
}

}  // namespace confab::slack
