#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <confab/async.hpp>
#include <memory>

#include "common/builtins.hpp"
#include "markup.hpp"
#include "poster.hpp"
#include "receiver.hpp"

namespace confab {
namespace discord {
namespace {

class Discord : public Channel {
 public:
  Discord(Environment& environment, const Options& options)
      : environment_(environment),
        api_(environment, options),
        receiver_(environment, api_, options.texts("allow")),
        post_log_(environment, api_),
        poster_(api_, post_log_) {}

  Task<> receive(Inbox& inbox) override {
    post_log_.open(inbox.state());
    return receiver_.run(inbox);
  }
  Task<> send(const Outgoing& message) override { co_await poster_.put(message, usual_wait); }
  Task<std::string> send_with_buttons(const Outgoing& message) override { return poster_.put(message, usual_wait); }
  Task<> send_file(const Outgoing& message, const Attachment& file) override { return poster_.put_file(message, file); }

  [[nodiscard]] std::size_t max_length() const override { return max_content_length; }
  [[nodiscard]] bool fits(const StyledText& content) const override { return fits_in_message(content); }

  Task<> show_typing(const Chat& chat, bool is_typing) override {
    if (!is_typing) co_return;
    // The reply waits for this.
    co_await within(environment_, std::chrono::seconds(3), [&]() -> Task<> {
      co_await api_.request("POST", fmt::format("/channels/{}/typing", chat.room), nullptr, Duration::zero());
    });
  }

  Task<std::string> download(const std::string& id, std::size_t max_bytes) override {
    return api_.download(id, max_bytes);
  }

  /// An id does not tell whether it is a person's.
  Task<std::string> find_room(const Chat& chat) override {
    if (!chat.room.empty()) co_return chat.room;
    const ApiResponse found = co_await api_.request("GET", "/channels/" + chat.id);
    if (found.status == 404 && code_of(found) != 0) co_return co_await api_.direct_room(chat.id);
    result_of(found);
    co_return chat.topic.empty() ? chat.id : chat.topic;
  }

  Task<std::string> check() override {
    // To view channels, send messages and files, also in threads, and read history.
    constexpr std::uint64_t permissions = 1ULL << 10U | 1ULL << 11U | 1ULL << 15U | 1ULL << 16U | 1ULL << 38U;
    const Identity me = co_await api_.identity();
    if (!(co_await api_.call("GET", "/users/@me/guilds?limit=1")).empty()) co_return "signed in as " + me.name;
    throw Error(Errc::invalid_config,
                fmt::format("{} is in no server, so nobody can write to it; add it to yours at "
                            "https://discord.com/oauth2/authorize?client_id={}&scope=bot&permissions={}",
                            me.name, me.application, permissions));
  }

  /// A channel takes about five edits in five seconds.
  [[nodiscard]] std::optional<Duration> draft_interval(const Chat& /*chat*/) const override { return Duration(1500); }
  Task<std::string> show_draft(const Outgoing& message) override { return poster_.put(message, Duration::zero()); }
  Task<> withdraw_draft(const Chat& chat, const std::string& draft) override {
    return poster_.remove(chat.room, draft);
  }

  [[nodiscard]] bool has_buttons() const override { return true; }
  Task<> remove_buttons(const Chat& chat, const std::string& message_id) override {
    return poster_.remove_buttons(chat.room, message_id);
  }
  Task<> offer_commands(const std::vector<MenuEntry>& menu) override {
    const Identity me = co_await api_.identity();
    co_await api_.call("PUT", fmt::format("/applications/{}/commands", me.application), write_commands(menu));
  }

 private:
  Environment& environment_;
  Api api_;
  Receiver receiver_;
  PostLog post_log_;
  Poster poster_;
};

std::optional<std::string> check_id(const std::string& id) {
  const std::string_view digits = std::string_view(id).substr(id.starts_with("discord:") ? id.find(':') + 1 : 0);
  if (!digits.empty() && digits.find_first_not_of("0123456789") == std::string_view::npos) return std::nullopt;
  return "a Discord id is the number of a person or a channel, not a name; write to the bot, and it tells you yours";
}

void create(PluginSetup& setup) {
  const Secret token = setup.options().secret("token");
  if (token.reveal().starts_with("Bot ")) setup.options().refuse("token", "leave out the `Bot` before the token");
  if (token.empty() || !std::ranges::all_of(token.reveal(), [](unsigned char byte) { return std::isgraph(byte) != 0; }))
    setup.options().refuse("token", "this is no bot token; copy it from Discord's Developer Portal, under Bot");
  run_channel(setup, std::make_shared<Discord>(setup.environment(), setup.options()));
}

}  // namespace
}  // namespace discord

/// Adds the channel `discord`, which keeps one connection to the gateway.
///
/// A server's channel is a group, and each of its public threads a topic. After a restart it resumes its session, or
/// failing that reads the history of each channel and open thread that has news, and of the direct chats that it knows.
/// On its first start it answers nothing older. No bot's message is answered.
void add_discord_channel(Registry& registry) {
  registry.add_channel({
      .name = "discord",
      .help = "Answers on Discord.",
      .options =
          {Option::secret("token", "The bot's token, from Discord's Developer Portal.").required(),
           allow_option(discord::check_id), stream_option(),
           Option::url("url", "Discord's HTTP API.", {"http", "https"}).defaults_to("https://discord.com/api/v10")},
      .create = discord::create,
  });
}

}  // namespace confab
