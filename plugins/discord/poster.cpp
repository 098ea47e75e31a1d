#include "poster.hpp"

#include <fmt/format.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <utility>

namespace confab::discord {
namespace {

constexpr int unknown_channel = 10003;
constexpr int unknown_message = 10008;
constexpr int may_not_reply = 160002;

/// A key is longer than a nonce may be.
std::string nonce_of(const std::string& key, int round) {
  const boost::uuids::name_generator_sha1 hash(boost::uuids::ns::oid());
  return boost::uuids::to_string(hash(fmt::format("{} {}", key, round))).substr(0, 25);
}

std::string message_path(const std::string& room, const std::string& id) {
  return fmt::format("/channels/{}/messages/{}", room, id);
}

}  // namespace

Task<std::string> Poster::put(const Outgoing& message, Duration may_wait) {
  constexpr int max_rounds = 20;
  const std::string& room = message.chat.room;
  const Json body = write_message(message);
  if (!message.draft.empty() && co_await edit(room, message.draft, body, may_wait)) co_return message.draft;
  Json earlier = co_await log_.begin(message);
  // The history or the nonce may give back a draft whose outcome was lost. If that has gone, another nonce is tried.
  for (int round = 0; round < max_rounds;) {
    Json posted = std::exchange(earlier, nullptr);
    if (posted.is_null()) {
      const ApiResponse response = co_await post(message, body, round++, may_wait);
      if (code_of(response) == unknown_message) continue;
      posted = result_of(response);
    }
    std::string id = text_field(posted, {"id"});
    if (id == message.draft) continue;
    const bool is_current = field(posted, {"content"}) == body["content"] &&
                            field(posted, {"components"}).size() == body["components"].size();
    if (!is_current && !co_await edit(room, id, body, may_wait)) continue;
    log_.end(message, id);
    co_return id;
  }
  throw Error(Errc::unavailable, "Discord keeps giving back messages that have been deleted");
}

Task<> Poster::put_file(const Outgoing& message, const Attachment& file) {
  // Discord may hang up on a larger request, which would look like an outage.
  constexpr std::size_t max_request_bytes = std::size_t{25} << 20U;
  if (file.bytes->size() >= max_request_bytes)
    throw Error(Errc::request_refused, "it is larger than Discord takes from a bot");
  Json body = write_message(message);
  body.erase("content");
  Json posted = co_await log_.begin(message);
  if (posted.is_null()) posted = result_of(co_await post(message, std::move(body), 0, usual_wait, &file));
  log_.end(message, text_field(posted, {"id"}));
}

Task<> Poster::remove(std::string room, std::string id) {
  const ApiResponse response = co_await api_.request("DELETE", message_path(room, id));
  if (code_of(response) != unknown_message && code_of(response) != unknown_channel) result_of(response);
}

Task<> Poster::remove_buttons(std::string room, std::string id) {
  Json body = write_message({});
  body.erase("content");
  co_await edit(std::move(room), std::move(id), std::move(body), usual_wait);
}

Task<ApiResponse> Poster::post(const Outgoing& message, Json body, int round, Duration may_wait,
                               const Attachment* file) {
  const std::string path = fmt::format("/channels/{}/messages", message.chat.room);
  body["nonce"] = nonce_of(message.key, round);
  body["enforce_nonce"] = true;
  const bool is_direct = message.chat.topic.empty() && message.chat.id != message.chat.room;
  if (!is_direct && message.piece == 0 && !message.reply_to.empty()) {
    Json reply = body;
    reply["message_reference"] = {{"message_id", message.reply_to}, {"fail_if_not_exists", false}};
    ApiResponse response = co_await api_.request("POST", path, std::move(reply), may_wait, file);
    if (code_of(response) != may_not_reply) co_return response;
  }
  co_return co_await api_.request("POST", path, std::move(body), may_wait, file);
}

Task<bool> Poster::edit(std::string room, std::string id, Json body, Duration may_wait) {
  try {
    result_of(co_await api_.request("PATCH", message_path(room, id), std::move(body), may_wait));
    co_return true;
  } catch (const Error& error) {
    if (error.code() != Errc::request_refused) throw;
  }
  co_return false;
}

}  // namespace confab::discord
