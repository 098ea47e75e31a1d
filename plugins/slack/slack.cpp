#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <vector>

#include "blocks.hpp"
#include "common/builtins.hpp"
#include "poster.hpp"
#include "receiver.hpp"

namespace confab {
namespace slack {
namespace {

/// As in the manual's manifest, but for `commands`, which the bot can do without.
constexpr std::array needed_scopes{"channels:history", "channels:read", "chat:write", "files:read", "files:write",
                                   "groups:history",   "groups:read",   "im:history", "im:read",    "im:write",
                                   "mpim:history",     "mpim:read",     "users:read"};

class Slack : public Channel {
 public:
  Slack(Environment& environment, const Options& options)
      : api_(environment, options), receiver_(environment, api_), poster_(environment.clock(), api_) {}

  Task<> receive(Inbox& inbox) override {
    try {
      co_await receiver_.run(inbox);
    } catch (...) {
      // Another node may be taking over.
      poster_.forget();
      throw;
    }
  }
  Task<> send(const Outgoing& message) override { co_await poster_.put(message, usual_wait); }
  Task<std::string> send_with_buttons(const Outgoing& message) override { return poster_.put(message, usual_wait); }
  Task<> send_file(const Outgoing& message, const Attachment& file) override { return poster_.put_file(message, file); }

  [[nodiscard]] std::size_t max_length() const override { return 4000; }
  [[nodiscard]] bool fits(const StyledText& content) const override { return fits_in_message(content); }

  Task<std::string> download(const std::string& id, std::size_t max_bytes) override {
    return api_.download(id, max_bytes);
  }

  Task<std::string> find_room(const Chat& chat) override {
    if (!chat.id.starts_with('U') && !chat.id.starts_with('W')) co_return chat.id;
    if (!chat.room.empty()) co_return chat.room;
    co_return co_await api_.direct_room(chat.id);
  }

  Task<std::string> check() override {
    const Identity me = co_await api_.identity();
    const std::string granted = fmt::format(",{},", me.scopes);
    std::vector<std::string> missing;
    for (const char* scope : needed_scopes) {
      if (!me.scopes.empty() && granted.find(fmt::format(",{},", scope)) == std::string::npos)
        missing.emplace_back(scope);
    }
    if (!missing.empty()) {
      throw Error(Errc::invalid_config,
                  fmt::format("the app lacks the scopes {}; add them under OAuth & Permissions, and install it again",
                              fmt::join(missing, ", ")));
    }
    co_await api_.socket_url();
    co_return fmt::format("signed in as @{} in {}", me.name, me.team);
  }

  [[nodiscard]] std::optional<Duration> draft_interval(const Chat& /*chat*/) const override { return Duration(1750); }
  Task<std::string> show_draft(const Outgoing& message) override { return poster_.put_draft(message); }
  Task<> withdraw_draft(const Chat& chat, const std::string& draft) override {
    return poster_.remove(chat.room, draft);
  }

  [[nodiscard]] bool has_buttons() const override { return true; }
  Task<> remove_buttons(const Chat& chat, const std::string& message_id) override {
    return poster_.remove_buttons(chat.room, message_id);
  }

 private:
  Api api_;
  Receiver receiver_;
  Poster poster_;
};

std::optional<std::string> check_id(const std::string& id) {
  const std::string_view bare = std::string_view(id).substr(id.starts_with("slack:") ? id.find(':') + 1 : 0);
  const auto is_usual = [](unsigned char byte) { return std::isupper(byte) != 0 || std::isdigit(byte) != 0; };
  if (bare.size() > 1 && bare.find_first_of("UWCG") == 0 && std::ranges::all_of(bare, is_usual)) return std::nullopt;
  return "give a member ID such as U012AB3CD, or a channel ID such as C012AB3CD; write to the bot, and it tells you "
         "yours";
}

void create(PluginSetup& setup) {
  const Options& options = setup.options();
  const Secret token = options.secret("token");
  const Secret app_token = options.secret("app_token");
  if (token.empty() || token.reveal().starts_with("xapp-") || token.reveal().starts_with("xoxp-"))
    options.refuse("token", "give the Bot User OAuth Token, which begins with xoxb-");
  if (app_token.empty() || app_token.reveal().starts_with("xox"))
    options.refuse("app_token", "give an app-level token, which begins with xapp-");
  run_channel(setup, std::make_shared<Slack>(setup.environment(), options));
}

}  // namespace
}  // namespace slack

/// Adds the channel `slack`, an app in Socket Mode.
///
/// A channel or a chat of several people is a group. A mention there is answered in a thread, which is a topic. The
/// message that began a thread is quoted when the bot is first spoken to in it. After a gap it reads each of its
/// conversations' histories, and on its first start it answers nothing older. No bot's message is answered. Slack has
/// no typing sign for bots, and its menu comes from the app's manifest.
void add_slack_channel(Registry& registry) {
  registry.add_channel({
      .name = "slack",
      .help = "Answers on Slack, in Socket Mode.",
      .options = {Option::secret("token", "The Bot User OAuth Token, which begins with `xoxb-`.").required(),
                  Option::secret("app_token", "An app-level token with the scope `connections:write`.").required(),
                  allow_option(slack::check_id), stream_option(),
                  Option::url("url", "Slack's Web API.", {"http", "https"}).defaults_to("https://slack.com/api")},
      .create = slack::create,
  });
}

}  // namespace confab
