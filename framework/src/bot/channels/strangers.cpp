#include "bot/channels/strangers.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "bot/channels/buttons.hpp"
#include "bot/channels/station.hpp"
#include "log/conversations/pairings.hpp"

namespace confab::channels {
namespace {

/// While so many are asking, a crowd of strangers must not keep the administrators' phones ringing.
constexpr std::size_t most_announced = 5;

Pairings pairings_of(const Station& station) {
  return {station.host.environment(), station.host.store(), station.host.bot().config().name};
}

std::string without_channel(const Station& station, const std::string& id) {
  return id.substr(station.queues.full_id("").size());
}

void tell_code(const Station& station, Errand& errand, const std::string& code) {
  const std::string sender = without_channel(station, errand.author);
  errand.stage = Errand::Stage::sending;
  errand.say("I only talk with people whom my owner has let in. Give them this code within an hour, then write again:");
  errand.say(code, Passage::Form::code);
  errand.say("They can also list your id under `allow`. Your id is");
  errand.say(sender, Passage::Form::code);
  if (errand.chat.id == sender) return;
  errand.say("The id of this group is");
  errand.say(errand.chat.id, Passage::Form::code);
}

/// For each administrator who has a direct chat with the bot on this channel.
Task<std::vector<Errand>> announcements(const Station& station, std::string who, std::string code) {
  std::vector<Errand> errands;
  for (const User& user : station.host.bot().config().users) {
    for (const std::string& id : user.ids) {
      if (!user.admin || !id.starts_with(station.queues.full_id(""))) continue;
      Chat chat{.id = without_channel(station, id)};
      const Json place = co_await station.queues.state_of(chat.id).get("place/");
      if (place.is_null() || !co_await is_let_in(station, id, chat)) continue;
      chat.room = place.value("room", "");
      Errand& errand = errands.emplace_back(Errand{.id = fmt::format("pair:{}:{}", code, id),
                                                   .chat = std::move(chat),
                                                   .stage = Errand::Stage::sending,
                                                   .buttons = {admission_button(code)}});
      errand.say("Someone whom I do not know has written to me:");
      errand.say(who, Passage::Form::code);
      errand.say(fmt::format("Anyone can take any name. If they gave you the code {0}, /pair {0} admits them.", code));
    }
  }
  co_return errands;
}

}  // namespace

Task<bool> is_let_in(const Station& station, std::string author, Chat chat) {
  if (station.allows(author, chat)) co_return true;
  const Pairings pairings = pairings_of(station);
  const std::string owner = station.queues.full_id(chat.id);
  if (co_await pairings.is_admitted(author)) co_return true;
  if (owner == author) co_return false;
  co_return co_await pairings.is_admitted(owner);
}

Task<std::vector<std::string>> meet_stranger(Station& station, Errand errand, std::string name) {
  const Pairings pairings = pairings_of(station);
  std::optional<Pairings::Request> request = co_await pairings.request(errand.author, name);
  std::vector<std::string> chats;
  if (!request) co_return chats;

  const std::string author = errand.author;
  const State state = station.queues.state_of(without_channel(station, author));
  std::vector<Errand> errands;
  if (const Json told = co_await state.get("told"); told.is_null()) {
    request->writes.push_back(state.as_write("told", true));
    if (request->others < most_announced)
      errands = co_await announcements(station, name.empty() ? author : fmt::format("{} {}", author, dump_json(name)),
                                       request->code);
  }
  tell_code(station, errand, request->code);
  errands.push_back(std::move(errand));
  chats.reserve(errands.size());
  for (const Errand& one : errands) chats.push_back(one.chat.id);
  co_await station.queues.add(std::move(errands), std::move(request->writes));
  station.log(LogLevel::notice, fmt::format("{} is not under `allow`, and is told so; `confab pair` lists their code",
                                            without_channel(station, author)));
  co_return chats;
}

}  // namespace confab::channels
