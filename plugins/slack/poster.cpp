#include "poster.hpp"

#include <algorithm>
#include <vector>

#include "blocks.hpp"

namespace confab::slack {
namespace {

constexpr std::size_t max_places = 1000;
constexpr std::size_t max_keys_in_place = 200;

const std::string& thread_of(const Outgoing& message) {
  return message.chat.topic.empty() ? message.reply_to : message.chat.topic;
}

std::string place_of(const Outgoing& message) { return message.chat.room + thread_of(message); }

/// An edit would otherwise look for mentions in its text.
Json without_mentions(Json arguments) {
  arguments.update({{"parse", "none"}, {"link_names", false}});
  return arguments;
}

}  // namespace

Task<std::string> Poster::put(const Outgoing& message, Duration may_wait) {
  if (!message.draft.empty() && co_await edit(message, message.draft, may_wait)) co_return message.draft;
  std::string earlier = co_await find(message, may_wait);
  if (!earlier.empty() && earlier != message.draft && co_await edit(message, earlier, may_wait)) co_return earlier;
  // A preview would fetch whatever URL a model was talked into writing.
  const Json arguments = without_mentions({{"channel", message.chat.room},
                                           {"text", write_text(message.content.text)},
                                           {"mrkdwn", false},
                                           {"unfurl_links", false},
                                           {"unfurl_media", false}});
  co_return co_await post(message, "chat.postMessage", arguments, may_wait);
}

Task<std::string> Poster::put_draft(const Outgoing& message) {
  // A whole workspace may make 50 edits a minute, and each finished reply needs one.
  constexpr std::size_t max_draft_edits = 35;
  constexpr Duration span = std::chrono::minutes(1);
  if (!message.draft.empty()) {
    const Time now = clock_.now();
    while (!draft_edits_.empty() && draft_edits_.front() + span <= now) draft_edits_.pop_front();
    if (draft_edits_.size() == max_draft_edits) {
      Error error(Errc::rate_limited, "Slack's other edits are kept for finished replies");
      error.set_retry_after(draft_edits_.front() + span - now);
      throw Error(error);
    }
    draft_edits_.push_back(now);
  }
  co_return co_await put(message, Duration::zero());
}

Task<> Poster::put_file(const Outgoing& message, const Attachment& file) {
  if (!(co_await find(message, usual_wait)).empty()) co_return;
  const std::string id = co_await api_.upload(file);
  Json arguments{{"channel_id", message.chat.room}};
  arguments["files"].push_back({{"id", id}, {"title", file.name}});
  co_await post(message, "files.completeUploadExternal", std::move(arguments), usual_wait);
}

Task<> Poster::remove(std::string room, std::string ts) {
  const Json arguments{{"channel", std::move(room)}, {"ts", std::move(ts)}};
  co_await api_.look_up("chat.delete", arguments);
}

Task<> Poster::remove_buttons(std::string room, std::string ts) {
  const Json wanted{{"channel", room}, {"ts", ts}, {"limit", 1}};
  const Json found = co_await api_.call("conversations.replies", wanted);
  for (const Json& message : field(found, {"messages"})) {
    const Json& blocks = field(message, {"blocks"});
    if (text_field(message, {"ts"}) != ts || blocks.size() < 2) continue;
    const Json arguments = without_mentions({{"channel", room},
                                             {"ts", ts},
                                             {"text", text_field(message, {"text"})},
                                             {"blocks", Json::array({blocks.front()})}});
    co_await api_.call("chat.update", arguments);
  }
}

Task<std::string> Poster::find(const Outgoing& message, Duration may_wait) {
  const std::string place = place_of(message);
  if (!posted_.contains(place)) {
    const Identity me = co_await api_.identity();
    Json arguments{{"channel", message.chat.room}, {"limit", 100}};
    std::vector<Json> latest;
    if (thread_of(message).empty()) {
      const Json page = co_await api_.look_up("conversations.history", arguments, may_wait);
      latest.assign(field(page, {"messages"}).begin(), field(page, {"messages"}).end());
    } else {
      arguments["ts"] = thread_of(message);
      latest = co_await api_.list_all("conversations.replies", arguments, "messages", may_wait);
    }
    if (posted_.size() >= max_places) posted_.clear();
    std::map<std::string, std::string>& keys = posted_[place];
    for (const Json& one : latest) {
      if (text_field(one, {"user"}) != me.id) continue;
      std::string& ts = keys[key_of(one)];
      ts = std::max(ts, text_field(one, {"ts"}));
    }
  }
  const auto found = posted_[place].find(message.key);
  co_return found == posted_[place].end() ? "" : found->second;
}

Task<std::string> Poster::post(const Outgoing& message, std::string method, Json arguments, Duration may_wait) {
  if (!thread_of(message).empty()) arguments["thread_ts"] = thread_of(message);
  const std::string place = place_of(message);
  std::string ts;
  try {
    ts = text_field(co_await write(message, std::move(method), std::move(arguments), may_wait), {"ts"});
  } catch (const Error& error) {
    if (error.code() != Errc::rate_limited) posted_.erase(place);
    throw;
  }
  // Slack does not name a file's message.
  if (const auto keys = posted_.find(place); keys != posted_.end()) {
    keys->second[message.key] = ts;
    if (ts.empty() || keys->second.size() > max_keys_in_place) posted_.erase(keys);
  }
  co_return ts;
}

Task<bool> Poster::edit(const Outgoing& message, std::string ts, Duration may_wait) {
  const Json arguments = without_mentions(
      {{"channel", message.chat.room}, {"ts", std::move(ts)}, {"text", write_text(message.content.text)}});
  try {
    co_await write(message, "chat.update", arguments, may_wait);
    co_return true;
  } catch (const Error& error) {
    if (error.code() != Errc::request_refused) throw;
  }
  co_return false;
}

Task<Json> Poster::write(const Outgoing& message, std::string method, Json arguments, Duration may_wait) {
  Outgoing plain = message;
  const auto is_link = [](const StyledText::Span& span) { return span.style == StyledText::Style::link; };
  const bool has_links = std::erase_if(plain.content.spans, is_link) > 0;
  try {
    arguments["blocks"] = write_blocks(message);
    co_return co_await api_.call(method, arguments, may_wait);
  } catch (const Error& error) {
    if (!has_links || !std::string_view(error.what()).ends_with("invalid_blocks")) throw;
  }
  arguments["blocks"] = write_blocks(plain);
  co_return co_await api_.call(std::move(method), std::move(arguments), may_wait);
}

}  // namespace confab::slack
