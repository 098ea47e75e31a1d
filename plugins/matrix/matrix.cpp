#include <fmt/format.h>

#include <memory>

#include "common/builtins.hpp"
#include "homeserver.hpp"
#include "poster.hpp"
#include "sync.hpp"

namespace confab {
namespace matrix {
namespace {

/// The usual `max_length` keeps an event under its 64 KiB, though each character is sent twice and may be escaped.
class Matrix : public Channel {
 public:
  Matrix(Environment& environment, const Options& options)
      : server_(environment, options), sync_(environment, server_), poster_(environment.clock(), server_) {}

  Task<> receive(Inbox& inbox) override { return sync_.advance(inbox); }

  Task<> send(const Outgoing& message) override { return poster_.send(message); }
  Task<> send_file(const Outgoing& message, const Attachment& file) override {
    return poster_.send_file(message, file);
  }

  /// `Allowance` slows them further.
  [[nodiscard]] std::optional<Duration> draft_interval(const Chat& /*chat*/) const override {
    return std::chrono::seconds(1);
  }
  Task<std::string> show_draft(const Outgoing& message) override { return poster_.show_draft(message); }
  Task<> withdraw_draft(const Chat& chat, const std::string& draft) override {
    return poster_.withdraw_draft(chat.room, draft);
  }

  Task<> show_typing(const Chat& chat, bool is_typing) override {
    const std::string me = co_await server_.user_id();
    Json body{{"typing", is_typing}};
    if (is_typing) body["timeout"] = 10'000;
    co_await server_.call("PUT", fmt::format("/rooms/{}/typing/{}", escaped(chat.room), escaped(me)), std::move(body),
                          std::chrono::seconds(3));
  }

  Task<std::string> download(const std::string& id, std::size_t max_bytes) override {
    return server_.download(id, max_bytes);
  }

  Task<std::string> find_room(const Chat& chat) override { return poster_.find_room(chat); }

  Task<std::string> check() override { co_return "signed in as " + co_await server_.user_id(); }

 private:
  Homeserver server_;
  Sync sync_;
  Poster poster_;
};

std::optional<std::string> check_id(const std::string& id) {
  const std::string_view bare = std::string_view(id).substr(id.starts_with("matrix:") ? id.find(':') + 1 : 0);
  if (bare.starts_with('!') || (bare.starts_with('@') && bare.find(':') != std::string_view::npos)) return std::nullopt;
  return R"(give a whole user id or a room's id, in quotes, as in "@ana:example.org" or "!abc:example.org")";
}

}  // namespace
}  // namespace matrix

/// Adds the channel `matrix`, a client of one homeserver.
///
/// It answers what was said since it was invited. On its first start, or if the homeserver no longer knows where it
/// left off, it answers nothing older. All of a person's direct rooms share a conversation. In any other room with just
/// one other member, it needs no mention. If a direct room is opened to others before an answer is sent, or a reminder
/// has no room, it invites the person to a new one.
///
/// A thread's message is answered in that thread, within the room's conversation. A forward is known only if the
/// sender's client marks it. Answers are notices and no notice is answered, so two bots cannot talk for ever; reminders
/// are ordinary messages, which notify. A download may be redirected five times, but not from https to http, and the
/// token goes to the homeserver alone.
///
/// A draft is a message that is edited, and is withdrawn by redaction. Matrix has no buttons and no menu of commands.
void add_matrix_channel(Registry& registry) {
  registry.add_channel({
      .name = "matrix",
      .help = "Answers on Matrix, in rooms without encryption.",
      .options = {Option::url("url", "The homeserver: the part before `/_matrix`.", {"http", "https"}).required(),
                  Option::secret("token", "An access token of the bot's account.").required(),
                  allow_option(matrix::check_id), stream_option()},
      .create =
          [](PluginSetup& setup) {
            run_channel(setup, std::make_shared<matrix::Matrix>(setup.environment(), setup.options()));
          },
  });
}

}  // namespace confab
