#include "log/conversations/outbox.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "log/transcript/keys.hpp"

namespace confab {

std::string outbox_prefix(const std::string& channel) { return keys::plugin_prefix + channel + "/outbox/"; }

StateWrite put_in_outbox(const std::string& channel, const OutboxEntry& entry) {
  const Scope& conversation = entry.conversation;
  const std::string name = dump_json(Json::array({conversation.owner, conversation.conversation}));
  return {{.bot = conversation.bot},
          fmt::format("{}{}/{:020}", outbox_prefix(channel), digest(name, 32), entry.message),
          dump_json({{"erase_with", conversation.owner},
                     {"conversation", conversation.conversation},
                     {"message", entry.message},
                     {"time", entry.time.time_since_epoch().count()}})};
}

OutboxEntry decode_outbox_entry(const std::string& bot, const StateEntry& stored) {
  const Json fields = parse_json(stored.value);
  return {{bot, fields.at("erase_with").get<std::string>(), fields.at("conversation").get<std::string>()},
          fields.at("message").get<Seq>(),
          Time(Duration(fields.at("time").get<Duration::rep>()))};
}

}  // namespace confab
