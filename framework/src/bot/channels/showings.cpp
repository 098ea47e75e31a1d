#include "bot/channels/showings.hpp"

#include <nlohmann/json.hpp>

#include "bot/channels/chat_queues.hpp"

namespace confab::channels {
namespace {

/// A call that has dropped out is still settled by its key.
constexpr std::size_t max_showings = 16;

std::string showings_key(const Chat& chat) { return "shown/" + chat.topic; }

}  // namespace

Json encode_showings(const std::vector<Showing>& showings) {
  Json stored = Json::array();
  for (const Showing& one : showings) {
    stored.push_back({{"conversation", one.conversation},
                      {"asker", one.asker},
                      {"keys", one.keys},
                      {"at", one.at.time_since_epoch().count()}});
    if (!one.message.empty()) stored.back()["message"] = one.message;
  }
  return stored;
}

std::vector<Showing> decode_showings(const Json& stored) {
  std::vector<Showing> showings;
  for (const Json& one : stored) {
    showings.push_back({one.at("conversation"), one.at("asker"), one.at("keys"),
                        Time(Duration(one.at("at").get<std::int64_t>())), one.value("message", "")});
  }
  return showings;
}

StateWrite write_showings(const ChatQueues& queues, const Chat& chat, const std::vector<Showing>& showings) {
  return queues.state_of(chat.id).as_write(showings_key(chat), showings.empty() ? Json() : encode_showings(showings));
}

Showings::Update::Update(Showings& showings, const ChatQueues& queues, const Chat& chat, std::vector<Showing> earlier,
                         Showing latest)
    : showings_(showings), place_(chat.id, chat.topic) {
  std::erase_if(earlier, [&latest](const Showing& one) { return one.conversation == latest.conversation; });
  if (!latest.keys.empty()) earlier.push_back(std::move(latest));
  if (earlier.size() > max_showings) earlier.erase(earlier.begin());
  writes.push_back(write_showings(queues, chat, earlier));
  showings_.unstored_[place_] = std::move(earlier);
}

Task<std::vector<Showing>> Showings::read(const ChatQueues& queues, Chat chat, Time until) {
  std::vector<Showing> showings;
  if (const auto found = unstored_.find({chat.id, chat.topic}); found != unstored_.end()) {
    showings = found->second;
  } else {
    const State state = queues.state_of(chat.id);
    showings = decode_showings(co_await state.get(showings_key(chat)));
  }
  std::erase_if(showings, [until](const Showing& one) { return one.at > until; });
  co_return showings;
}

}  // namespace confab::channels
