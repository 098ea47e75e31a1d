#include <confab/channel.hpp>
#include <confab/entry_point.hpp>
#include <confab/network.hpp>
#include <nlohmann/json.hpp>

using namespace confab;

/// `POST /poll {"after"}` waits, and gives `[{"id", "from", "text"}]`. `POST /send {"key", "to", "text"}` sends once a
/// key.
class Pager : public Channel {
 public:
  Pager(Network& network, std::string url) : network_(network), url_(std::move(url)) {}

  Task<> receive(Inbox& inbox) override {
    Json cursor = inbox.cursor();
    std::vector<Incoming> messages;
    for (const Json& page : co_await post("/poll", {{"after", cursor}})) {
      cursor = page.at("id");
      const std::string from = page.at("from");
      messages.push_back({.id = cursor, .chat = {.id = from, .room = from}, .sender = from, .text = page.at("text")});
    }
    co_await inbox.store(std::move(messages), cursor);
  }

  Task<> send(const Outgoing& message) override {
    co_await post("/send", {{"key", message.key}, {"to", message.chat.room}, {"text", message.content.text}});
  }

  [[nodiscard]] std::size_t max_length() const override { return 280; }

 private:
  Task<Json> post(std::string path, Json body) {
    const HttpRequest request{.method = "POST", .url = url_ + path, .body = dump_json(body)};
    const auto response = co_await network_.send(request);
    if (response->status() == 410) throw Error(Errc::request_refused, "that pager is gone");
    if (response->status() != 200) throw Error(Errc::unavailable, "status " + std::to_string(response->status()));
    co_return parse_json(co_await response->read_all(1'000'000, request.idle_timeout));
  }

  Network& network_;
  std::string url_;
};

static void create(PluginSetup& setup) {
  run_channel(setup, std::make_shared<Pager>(setup.environment().network(), setup.options().text("url")));
}

CONFAB_PLUGIN(registry) {
  const Option url = Option::url("url", "The pager service.", {"http", "https"}).required();
  registry.add_channel({.name = "pager", .help = "Answers pages.", .options = {url, allow_option()}, .create = create});
}
