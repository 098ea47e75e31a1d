#include "poster.hpp"

#include <fmt/format.h>

#include <confab/async.hpp>
#include <confab/error.hpp>
#include <utility>

#include "events.hpp"

namespace confab::matrix {
namespace {

bool is_person(const Chat& chat) { return chat.id.starts_with('@'); }

}  // namespace

Task<> Poster::send(const Outgoing& message) {
  const Outgoing sent = co_await addressed(message);
  const std::string& room = sent.chat.room;
  if (message.draft.empty()) {
    co_await put(room, message.key, write_content(sent));
  } else if (room != message.chat.room) {
    co_await put(room, message.key + "-anew", write_content(sent));
    co_await attempt(withdraw_draft(message.chat.room, message.draft));
  } else if (const Json draft = co_await server_.event(room, message.draft); field(draft, {"content"}).empty()) {
    // Clients show no edit of a message that has been redacted.
    co_await put(room, message.key + "-anew", write_content(sent));
  } else {
    co_await put(room, message.key + "-whole", write_edit(sent));
  }
  allowance_.close_draft(message.key);
}

/// A second try uploads it again, but its key keeps the room from getting it twice.
Task<> Poster::send_file(const Outgoing& message, const Attachment& file) {
  const std::string uri = co_await server_.upload(file);
  const Outgoing sent = co_await addressed(message);
  co_await put(sent.chat.room, sent.key, write_file_content(sent, file, uri));
}

Task<std::string> Poster::show_draft(const Outgoing& message) {
  // Without a `retry_after`, which would hold back the reply too.
  if (!allowance_.admit_draft(message.key, message.draft.empty()))
    throw Error(Errc::rate_limited, "the homeserver's rate limit is kept for whole messages");
  if (co_await is_exposed(message.chat)) throw Error(Errc::request_refused, "others can now read the room");
  std::string draft = message.draft;
  if (draft.empty()) {
    draft = co_await put(message.chat.room, message.key, write_content(message));
  } else {
    // The time tells it from the edits before a restart.
    ++edits_;
    const std::string version = fmt::format("{}-{}-{}", message.key, clock_.now().time_since_epoch().count(), edits_);
    co_await put(message.chat.room, version, write_edit(message));
  }
  allowance_.name_draft(message.key, draft);
  co_return draft;
}

Task<> Poster::withdraw_draft(std::string room, std::string draft) {
  allowance_.close_draft(draft);
  const std::string path = fmt::format("/rooms/{0}/redact/{1}/withdraw-{1}", escaped(room), escaped(draft));
  co_await allowance_.spend(server_.call("PUT", path, Json::object()));
}

Task<std::string> Poster::find_room(const Chat& chat) {
  if (!is_person(chat)) co_return chat.id;
  if (co_await is_direct(chat.room, chat.id)) co_return chat.room;
  co_return co_await own_room_with(chat.id);
}

Task<std::string> Poster::put(std::string room, std::string transaction, Json content) {
  const std::string path = fmt::format("/rooms/{}/send/m.room.message/{}", escaped(room), transaction);
  const Json answer = co_await allowance_.spend(server_.call("PUT", path, std::move(content)));
  std::string event = text_field(answer, {"event_id"});
  if (event.empty()) throw Error(Errc::bad_response, "the answer is not a homeserver's; check `url`");
  co_return event;
}

/// A room can be opened to others while an answer is made, or waits.
Task<bool> Poster::is_exposed(Chat chat) {
  if (!is_person(chat)) co_return false;
  const Room room = co_await server_.room(chat.room);
  co_return !room.is_private_to(chat.id);
}

Task<Outgoing> Poster::addressed(Outgoing message) {
  if (co_await is_exposed(message.chat)) {
    message.chat.room = co_await own_room_with(message.chat.id);
    message.reply_to.clear();
  }
  co_return message;
}

Task<bool> Poster::is_direct(std::string room, std::string person) {
  if (room.empty()) co_return false;
  co_return (co_await server_.room(std::move(room))).is_direct_with(person);
}

Task<std::string> Poster::own_room_with(std::string person) {
  if (co_await is_direct(own_rooms_[person], person)) co_return own_rooms_[person];
  const Json wanted{{"preset", "trusted_private_chat"}, {"is_direct", true}, {"invite", Json::array({person})}};
  const std::string room = text_field(co_await server_.call("POST", "/createRoom", wanted), {"room_id"});
  co_return own_rooms_[person] = room;
}

}  // namespace confab::matrix
