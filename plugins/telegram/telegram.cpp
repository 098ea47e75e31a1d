#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <confab/async.hpp>
#include <confab/multipart.hpp>
#include <memory>
#include <optional>

#include "common/builtins.hpp"
#include "wire.hpp"

namespace confab {
namespace telegram {
namespace {

using std::chrono::seconds;

/// The longest that the server holds a poll.
constexpr seconds poll_time(50);
constexpr seconds usual_patience(30);
/// For what a reply would wait behind, and can do without.
constexpr seconds short_patience(3);
/// The parts of one message arrive moments apart. Looks are frequent, so that a command is not held up.
constexpr Duration between_looks(80);
constexpr int max_idle_looks = 3;
constexpr int max_looks = 12;
constexpr std::string_view webhook_advice =
    "the bot has a webhook, so another program gets its messages. Give this bot a token of its own, or set "
    "`remove_webhook: true` to take them from that program";
constexpr std::size_t max_answer_bytes = std::size_t{32} << 20U;

class Telegram : public Channel {
 public:
  Telegram(Environment& environment, const Options& options)
      : environment_(environment),
        url_(base_url(options.text("url"))),
        token_(options.secret("token")),
        removes_webhook_(options.boolean("remove_webhook")) {}

  Task<> receive(Inbox& inbox) override {
    const bool may_wait = std::exchange(is_caught_up_, false);
    if (me_.id.empty()) co_await introduce();
    const Time start = environment_.clock().now();
    Json updates = co_await poll(may_wait ? poll_time : seconds(0));
    if (may_wait) co_await await_rest(updates);
    for (const Json& update : updates) co_await note_move(inbox, field(update, {"message"}));
    std::vector<Incoming> messages = read_updates(updates, me_, unfinished_);
    for (Incoming& message : messages) {
      const Json earlier_id = co_await inbox.state().get("moved/" + message.chat.id);
      if (earlier_id.is_string()) message.chat.id = earlier_id;
    }
    co_await inbox.store(std::move(messages), nullptr);
    for (const Json& update : updates) co_await attempt(end_spinner(text_field(update, {"callback_query", "id"})));
    is_caught_up_ = may_wait || updates.empty();
    if (!updates.empty()) {
      offset_ = updates.back().at("update_id").get<std::int64_t>() + 1;
    } else if (may_wait && environment_.clock().now() - start < seconds(1)) {
      co_await environment_.clock().sleep(seconds(1));
    }
  }

  Task<> send(const Outgoing& message) override { co_await send_with_buttons(message); }

  Task<std::string> send_with_buttons(const Outgoing& message) override {
    if (is_group(message.chat) && !message.draft.empty()) {
      const std::optional<Error> failure = co_await attempt(edit(message));
      if (!failure) co_return message.draft;
      // Someone may have deleted it.
      if (failure->code() != Errc::request_refused) throw Error(*failure);
      co_await attempt(withdraw_draft(message.chat, message.draft));
    }
    const ApiResponse response = co_await write("sendMessage", write_message(message));
    co_return text_field(result_of(response, "sendMessage"), {"message_id"});
  }

  /// A group takes 20 messages and edits a minute, of which whole replies need some.
  [[nodiscard]] std::optional<Duration> draft_interval(const Chat& chat) const override {
    return is_group(chat) ? seconds(4) : seconds(1);
  }

  /// A direct chat gets a preview, which the next message replaces. A group has none, and gets a message to be edited.
  Task<std::string> show_draft(const Outgoing& message) override {
    if (!is_group(message.chat)) {
      const std::string draft = std::to_string(std::stol(message.key.substr(0, 7), nullptr, 16) + 1);
      Json parameters = write_message(message);
      parameters.erase("link_preview_options");
      parameters.update(address_of_draft(message.chat, draft));
      parameters["can_stop"] = parameters["keep_on_stop"] = true;
      co_await preview(std::move(parameters));
      co_return draft;
    }
    if (message.draft.empty())
      co_return text_field(result_of(co_await write("sendMessage", write_message(message)), "sendMessage"),
                           {"message_id"});
    co_await edit(message);
    co_return message.draft;
  }

  /// A preview cannot be deleted, only emptied.
  Task<> withdraw_draft(const Chat& chat, const std::string& draft) override {
    if (!is_group(chat)) co_return co_await preview(address_of_draft(chat, draft));
    const ApiResponse response = co_await write("deleteMessage", address_of_message(chat, draft));
    if (response.status != 400) result_of(response, "deleteMessage");
  }

  [[nodiscard]] bool has_buttons() const override { return true; }

  Task<> remove_buttons(const Chat& chat, const std::string& message_id) override {
    result_of(co_await request("editMessageReplyMarkup", address_of_message(chat, message_id), short_patience),
              "editMessageReplyMarkup");
  }

  Task<> offer_commands(const std::vector<MenuEntry>& menu) override {
    result_of(co_await request("setMyCommands", write_menu(menu)), "setMyCommands");
  }

  /// An image goes as a document too, since Telegram shrinks photos.
  Task<> send_file(const Outgoing& message, const Attachment& file) override {
    Json parameters = address_of(message);
    ApiResponse response = co_await upload(parameters, file);
    if (follow_move(response, parameters)) response = co_await upload(parameters, file);
    if (response.status == 413) throw Error(Errc::request_refused, "it is larger than Telegram takes from a bot");
    result_of(response, "sendDocument");
  }

  Task<> show_typing(const Chat& chat, bool is_typing) override {
    if (!is_typing) co_return;
    Json parameters = address_of(chat);
    parameters["action"] = "typing";
    co_await request("sendChatAction", std::move(parameters), short_patience);
  }

  Task<std::string> download(const std::string& id, std::size_t max_bytes) override {
    const Json parameters{{"file_id", id}};
    const ApiResponse found = co_await request("getFile", parameters);
    if (text_field(found.json(), {"description"}).ends_with("file is too big"))
      throw Error(Errc::too_large, "the file is too big, since Telegram gives a bot at most 20 MB; send a part of it");
    const std::string path = text_field(result_of(found, "getFile"), {"file_path"});
    HttpRequest get{.url = fmt::format("{}/file/bot{}/{}", url_, token_.reveal(), path),
                    .idle_timeout = usual_patience};
    ApiResponse response = co_await call_api(environment_.network(), std::move(get), nullptr, max_bytes);
    if (response.status == 404) throw Error(Errc::not_found, "Telegram no longer has it");
    if (response.status != 200) throw failure_of(response, "the download");
    co_return std::move(response.body);
  }

  Task<std::string> check() override {
    const Json me = result_of(co_await request("getMe", Json::object()), "getMe");
    // Not its address, which often holds a secret.
    const bool has_webhook =
        !text_field((co_await request("getWebhookInfo", Json::object())).json(), {"result", "url"}).empty();
    if (has_webhook && !removes_webhook_) throw Error(Errc::invalid_config, std::string(webhook_advice));
    co_return fmt::format("signed in as @{}{}", text_field(me, {"username"}),
                          has_webhook ? "; it has a webhook, which `confab serve` will remove" : "");
  }

 private:
  Task<ApiResponse> request(std::string_view method, Json parameters, Duration patience = usual_patience) {
    HttpRequest post{.method = "POST", .url = url_of(method), .idle_timeout = patience};
    return call_api(environment_.network(), std::move(post), std::move(parameters), max_answer_bytes);
  }

  /// For a call with a text.
  Task<ApiResponse> write(std::string_view method, Json parameters, Duration patience = usual_patience) {
    ApiResponse response = co_await request(method, parameters, patience);
    if (follow_move(response, parameters)) response = co_await request(method, parameters, patience);
    // One URL that Telegram dislikes would cost the whole message.
    if (response.status == 400 && !is_unchanged(response) && drop_links(parameters))
      response = co_await request(method, parameters, patience);
    co_return response;
  }

  static bool is_unchanged(const ApiResponse& response) {
    return text_field(response.json(), {"description"}).find("message is not modified") != std::string::npos;
  }

  Task<> edit(const Outgoing& message) {
    const ApiResponse response = co_await write("editMessageText", write_edit(message));
    if (!is_unchanged(response)) result_of(response, "editMessageText");
  }

  /// A preview leaves nothing behind, so a call whose outcome is unknown needs no remembering.
  Task<> preview(Json parameters) {
    const auto show = [&]() -> Task<> {
      const ApiResponse response = co_await write("sendMessageDraft", parameters, short_patience);
      if (response.status == 404) throw Error(Errc::request_refused, "this Bot API server has no drafts");
      result_of(response, "sendMessageDraft");
    };
    const std::optional<Error> failure = co_await attempt(show());
    if (failure && (failure->code() == Errc::rate_limited || failure->code() == Errc::request_refused))
      throw Error(*failure);
  }

  /// The button that was pressed shows one until this is called.
  Task<> end_spinner(std::string query) {
    if (query.empty()) co_return;
    const Json parameters{{"callback_query_id", query}};
    co_await request("answerCallbackQuery", parameters, short_patience);
  }

  Task<ApiResponse> upload(const Json& parameters, const Attachment& file) {
    Headers fields;
    for (const auto& [name, value] : parameters.items())
      fields.emplace_back(name, value.is_string() ? value.get<std::string>() : dump_json(value));
    HttpRequest post{.url = url_of("sendDocument"), .idle_timeout = upload_patience};
    make_form_post(environment_, post, fields, "document", file);
    return call_api(environment_.network(), std::move(post), nullptr, max_answer_bytes);
  }

  [[nodiscard]] std::string url_of(std::string_view method) const {
    return fmt::format("{}/bot{}/{}", url_, token_.reveal(), method);
  }

  /// Addresses `parameters` to the supergroup that the answer says their group has become, if it does.
  static bool follow_move(const ApiResponse& response, Json& parameters) {
    const Json moved = field(response.json(), {"parameters", "migrate_to_chat_id"});
    if (!moved.is_null()) parameters["chat_id"] = moved;
    return !moved.is_null();
  }

  static Json result_of(const ApiResponse& response, std::string_view method) {
    Json body = response.json();
    if (field(body, {"ok"}) != true) throw failure_of(response, method);
    return std::move(body["result"]);
  }

  Task<> introduce() {
    const Json me = result_of(co_await request("getMe", Json::object()), "getMe");
    me_ = {text_field(me, {"id"}), text_field(me, {"username"})};
    environment_.log(LogLevel::notice, fmt::format("telegram: connected as @{}", me_.username));
  }

  Task<Json> poll(seconds wait) {
    const Json kinds = Json::array({"message", "edited_message", "callback_query", "stopped_message_generation"});
    Json parameters{{"timeout", wait.count()}, {"allowed_updates", kinds}};
    // An offset deletes what lies below it. It is used once, since after a silent week ids may start lower.
    if (const auto offset = std::exchange(offset_, std::nullopt)) parameters["offset"] = *offset;
    const ApiResponse response = co_await request("getUpdates", std::move(parameters), poll_time + usual_patience);
    if (response.status != 409 || text_field(response.json(), {"description"}).find("webhook") == std::string::npos)
      co_return result_of(response, "getUpdates");
    if (!removes_webhook_) throw Error(Errc::invalid_config, std::string(webhook_advice));
    environment_.log(LogLevel::warning, "telegram: removing the bot's webhook, which keeps it from polling");
    result_of(co_await request("deleteWebhook", Json::object()), "deleteWebhook");
    co_return Json::array();
  }

  /// Adds what arrives right behind `updates`. It gives no offset, since they are not stored yet.
  Task<> await_rest(Json& updates) {
    for (int look = 0, idle = 0; look < max_looks && idle < max_idle_looks && may_be_continued(updates, me_); ++look) {
      co_await environment_.clock().sleep(between_looks);
      const Json again = co_await poll(seconds(0));
      ++idle;
      for (const Json& update : again) {
        if (update.at("update_id") <= updates.back().at("update_id")) continue;
        updates.push_back(update);
        const Json& message = field(update, {"message"});
        if (message.contains("forward_origin") || message.contains("media_group_id")) idle = 0;
      }
    }
  }

  /// A group that becomes a supergroup gets a new id. Here it keeps the old one, and so its history and its access.
  static Task<> note_move(Inbox& inbox, const Json& message) {
    const std::string here = text_field(message, {"chat", "id"});
    const std::string to = text_field(message, {"migrate_to_chat_id"});
    const std::string from = text_field(message, {"migrate_from_chat_id"});
    if (to.empty() && from.empty()) co_return;
    const Json earlier_id = from.empty() ? here : from;
    co_await inbox.state().set("moved/" + (to.empty() ? here : to), earlier_id);
  }

  static bool drop_links(Json& parameters) {
    const auto is_link = [](const Json& entity) { return entity.contains("url"); };
    return parameters.contains("entities") &&
           std::erase_if(parameters["entities"].get_ref<Json::array_t&>(), is_link) > 0;
  }

  Environment& environment_;
  std::string url_;
  Secret token_;
  bool removes_webhook_;
  Identity me_;
  UnfinishedMessages unfinished_;
  std::optional<std::int64_t> offset_;
  /// False after a start or a failure, until nothing is left of what has piled up.
  bool is_caught_up_ = false;
};

std::optional<std::string> check_id(const std::string& id) {
  std::string_view digits = id;
  if (digits.starts_with("telegram:")) digits.remove_prefix(digits.find(':') + 1);
  if (digits.starts_with('-')) digits.remove_prefix(1);
  if (!digits.empty() && digits.find_first_not_of("0123456789") == std::string_view::npos) return std::nullopt;
  return "a Telegram id is a number, not a user name; write to the bot, and it tells you yours";
}

void create(PluginSetup& setup) {
  const Secret token = setup.options().secret("token");
  const auto is_usual = [](unsigned char byte) {
    return std::isalnum(byte) != 0 || byte == ':' || byte == '_' || byte == '-';
  };
  if (token.empty() || !std::ranges::all_of(token.reveal(), is_usual))
    setup.options().refuse("token", "this is no bot token; copy the one like 123456:ABC-DEF that @BotFather gave you");
  if (token.reveal().starts_with("bot"))
    setup.options().refuse("token", "leave out the `bot` before the token's digits");
  run_channel(setup, std::make_shared<Telegram>(setup.environment(), setup.options()));
}

}  // namespace
}  // namespace telegram

/// Adds the channel `telegram`, which polls the Bot API.
///
/// In a group, `/command` needs no mention, and a forward addresses nobody. A topic's conversation is `topic-ID`. A
/// group that becomes a supergroup keeps its old id. Someone who writes in the name of a group or a channel has that
/// one's id. `/start` is `/help`. Links get no preview, and if Telegram refuses one, the message is sent without its
/// links. A reply streams as a preview in a direct chat, and by edits in a group.
void add_telegram_channel(Registry& registry) {
  registry.add_channel({
      .name = "telegram",
      .help = "Answers on Telegram, by long polling.",
      .options = {Option::secret("token", "The bot's token, from @BotFather.").required(),
                  allow_option(telegram::check_id), stream_option(),
                  Option::boolean("remove_webhook", "Take the bot's messages from a program that gets them by webhook.")
                      .defaults_to("false"),
                  Option::url("url", "The Bot API server: the part before `/bot<token>`.", {"http", "https"})
                      .defaults_to("https://api.telegram.org")},
      .create = telegram::create,
  });
}

}  // namespace confab
