#include <doctest/doctest.h>
#include <fmt/format.h>

#include <algorithm>
#include <confab/async.hpp>
#include <confab/channel.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <random>
#include <set>

#include "bot/channels/services.hpp"
#include "plugins/helpers.hpp"

namespace confab::testing {
namespace {

using namespace std::chrono_literals;

/// From one write on it takes no more, as if its process had died there.
struct MortalStore : FaultyStore {
  using FaultyStore::FaultyStore;

  Task<> append(const Append& append) override {
    count_write();
    co_await FaultyStore::append(append);
  }
  Task<bool> write_state(const std::vector<StateWrite>& writes) override {
    count_write();
    co_return co_await FaultyStore::write_state(writes);
  }
  void count_write() {
    if (writes_left > 0) --writes_left;
    if (is_dead()) throw Error(Errc::store_failed, "the process has died");
  }
  [[nodiscard]] bool is_dead() const { return writes_left == 0; }

  /// Negative for no end.
  int writes_left = -1;
};

/// Like Matrix, it knows a repeated key, and streams by edits. It delivers again what was not acknowledged.
struct EditingPlatform : Channel {
  struct Shown {
    std::string text;
    bool is_draft = false;
    bool is_deleted = false;
  };

  EditingPlatform(Environment& host, const MortalStore& process) : environment(host), store(process) {}

  Task<> receive(Inbox& inbox) override {
    has_news.reset();
    if (news.empty()) co_await has_news.wait();
    const auto count = std::ssize(news);
    co_await inbox.store(news, nullptr);
    news.erase(news.begin(), news.begin() + count);
  }

  [[nodiscard]] std::optional<Duration> draft_interval(const Chat& /*chat*/) const override { return 2s; }
  Task<> send(const Outgoing& message) override { co_await put(message, false); }
  Task<std::string> show_draft(const Outgoing& message) override {
    drafts.emplace_back(environment.clock().now(), message.content.text);
    co_await put(message, true);
    co_return message.key;
  }
  Task<> withdraw_draft(const Chat& /*chat*/, const std::string& draft) override {
    co_await travel();
    shown.at(draft).is_deleted = true;
  }

  Task<> put(const Outgoing& message, bool is_draft) {
    co_await travel();
    const Shown content{message.content.text, is_draft};
    if (message.draft.empty()) {
      shown.try_emplace(message.key, content);
    } else if (!shown.at(message.draft).is_deleted) {
      shown.at(message.draft) = content;
    }
    if (loses_answer && loses_answer()) throw Error(Errc::network, "the answer was lost");
  }
  Task<> travel() {
    co_await environment.clock().sleep(30ms);
    if (store.is_dead()) throw Error(Errc::network, "the process has died");
  }

  /// A draft begins with "draft: ". They are in no order.
  [[nodiscard]] Texts texts() const {
    Texts all;
    for (const auto& [key, one] : shown) {
      if (!one.is_deleted) all.push_back((one.is_draft ? "draft: " : "") + one.text);
    }
    return all;
  }

  Environment& environment;
  const MortalStore& store;
  Signal has_news;
  std::vector<Incoming> news;
  std::map<std::string, Shown> shown;
  std::vector<std::pair<Time, std::string>> drafts;
  std::function<bool()> loses_answer;
};

struct LiveBot : TestBot {
  LiveBot() {
    registry.add_channel({.name = "wire",
                          .options = {allow_option(), stream_option()},
                          .create = [this](PluginSetup& setup) { run_channel(setup, platform); }});
    tool("look", [this](ToolContext&) -> Task<std::string> {
      co_await environment.clock().sleep(700ms);
      co_return "seen";
    });
  }
  ~LiveBot() override {
    end_services();
    stop();
  }

  void serve(const std::string& plugins = "", const std::string& options = "") {
    end_services();
    if (bot) stop();
    mortal.writes_left = -1;
    start(fmt::format("model: large\nplugins: [look, {}]\nchannels: [{{wire: {{allow: ['*'], {}}}}}]\n", plugins,
                      options));
    services.spawn([this] { return run_services(*bot); });
    environment.settle();
  }
  void end_services() {
    if (bot) bot->wind_down();
    environment.run(services.join());
  }

  void say(const std::string& text, const std::string& sender = "1", const std::string& chat = "1",
           const std::string& edited = "") {
    platform->news.push_back({.id = std::to_string(++serial),
                              .chat = {chat, chat},
                              .sender = sender,
                              .text = text,
                              .message_id = edited.empty() ? text : edited,
                              .is_edit = !edited.empty()});
    platform->has_news.set();
  }

  /// It streams each piece after that pause.
  Script writes(Texts pieces, Duration pause) {
    return [this, pieces = std::move(pieces), pause](ModelCall& call) { return write(call, pieces, pause); };
  }
  Task<Reply> write(ModelCall& call, Texts pieces, Duration pause) {
    std::string whole;
    for (const std::string& piece : pieces) {
      call.stream_text(piece);
      whole += piece;
      co_await environment.clock().sleep(pause);
    }
    co_return Reply{.parts = {Text{whole}}};
  }

  MortalStore mortal{*memory};
  std::shared_ptr<EditingPlatform> platform = std::make_shared<EditingPlatform>(environment, mortal);
  TaskGroup services{environment};
  int serial = 0;

 private:
  Store& store_for_start() override { return mortal; }
};

Texts drafted(const LiveBot& test) {
  Texts texts;
  texts.reserve(test.platform->drafts.size());
  for (const auto& [time, text] : test.platform->drafts) texts.push_back(text);
  return texts;
}

TEST_CASE("the first words show within a second, and drafts keep the channel's distance across turns") {
  LiveBot test;
  test.serve();
  test.script = {test.writes(Texts(50, "word "), 100ms), test.writes(Texts(50, "more "), 100ms)};
  const Time start = test.environment.clock().now();
  test.say("one");
  test.wait(1s);
  test.say("two");
  test.wait(1min);

  const auto& drafts = test.platform->drafts;
  REQUIRE(drafts.size() >= 4);
  CHECK(drafts.front().first - start < 1s);
  for (std::size_t at = 1; at < drafts.size(); ++at) CHECK(drafts[at].first - drafts[at - 1].first >= 2s);
  CHECK(test.platform->texts().size() == 2);
}

TEST_CASE("the first words show within a second behind a tool's name too") {
  LiveBot test;
  test.serve();
  test.script = {calls_tool("look"), test.writes({"Seen."}, 5s)};
  const Time written = test.environment.clock().now() + 700ms;
  test.say("hi");
  test.wait(1min);

  REQUIRE(drafted(test) == Texts{"Running look…", "Seen."});
  CHECK(test.platform->drafts[1].first - written < 1s);
}

TEST_CASE("no draft shows words that a plugin may take out, unless the file asks for that") {
  LiveBot test;
  test.plugin("censor", [](PluginSetup& setup) {
    setup.after_receive([](AfterReceive& turn) -> Task<> {
      if (turn.reply().text() == "secret") turn.edit_reply().parts = {Text{"censored"}};
      co_return;
    });
  });
  std::string options;
  Texts expected{"Running look…"};
  SUBCASE("by default") {}
  SUBCASE("streaming on") {
    options = "stream: true";
    expected.emplace_back("secret");
  }
  SUBCASE("streaming off") {
    options = "stream: false";
    expected.clear();
  }
  test.serve("censor", options);
  test.script = {calls_tool("look"), test.writes({"secret"}, 5s)};
  test.say("hi");
  test.wait(1min);

  CHECK(drafted(test) == expected);
  CHECK(test.platform->texts() == Texts{"censored"});
}

/// The words such as "#7;" that the model has not answered yet.
Texts unanswered_in(const Request& request) {
  Texts words;
  for (const Message& message : request.messages) {
    if (message.role() == Role::assistant && !message.has<ToolCall>()) words.clear();
    for (const Part& part : message.parts()) {
      if (message.role() != Role::user || part.as<Text>() == nullptr) continue;
      const std::string& text = part.as<Text>()->text;
      for (std::size_t at = text.find('#'); at != std::string::npos; at = text.find('#', at + 1))
        words.push_back(text.substr(at, text.find(';', at) + 1 - at));
    }
  }
  return words;
}

TEST_CASE("through deaths at any write and lost answers, each message is answered once and no draft is left") {
  // These die between an edit's cancelling of a turn and the noting of that.
  std::vector<unsigned> seeds{112, 247, 730};
  for (unsigned seed = 0; seed < 45; ++seed) seeds.push_back(seed);
  for (const unsigned seed : seeds) {
    CAPTURE(seed);
    std::mt19937 dice(seed);
    const auto roll = [&dice](unsigned sides) { return static_cast<int>(dice() % sides); };
    const bool has_edits = seed % 3 == 1;
    const bool has_stops = seed % 3 == 2;
    LiveBot test;
    const Script looks = calls_tool("look");
    test.script.assign(200, [&](ModelCall& call) -> Task<Reply> {
      if (roll(3) == 0) co_return co_await looks(call);
      Texts pieces = unanswered_in(call.request());
      pieces.insert(pieces.begin(), "On ");
      co_return co_await test.write(call, std::move(pieces), Duration(roll(600)));
    });
    test.platform->loses_answer = [&] { return roll(8) == 0; };
    test.serve();

    constexpr int messages = 12;
    int deaths = 0;
    const auto pass = [&](Duration time) {
      test.wait(time);
      if (test.mortal.is_dead()) test.serve();
    };
    for (int number = 0; number < messages; ++number) {
      // A turn in which four processes die is given up.
      if (test.mortal.writes_left < 0 && deaths < 3) {
        ++deaths;
        test.mortal.writes_left = 1 + roll(30);
      }
      const std::string sender = std::to_string(1 + roll(2));
      const std::string chat = seed % 2 == 0 ? sender : "group";
      const std::string text = fmt::format("#{};", number);
      test.say(text, sender, chat);
      pass(Duration(roll(1200)));
      if (has_edits && roll(3) == 0) test.say(text + " anew", sender, chat, text);
      if (has_stops && roll(4) == 0) test.say("/stop", sender, chat);
      pass(Duration(roll(600)));
    }
    for (int round = 0; round < 4; ++round) pass(2min);

    const Texts texts = test.platform->texts();
    const auto count = [&texts](const std::string& words) {
      return std::ranges::count_if(texts, [&words](const std::string& text) { return holds(text, words); });
    };
    const std::string chats = fmt::to_string(fmt::join(texts, " | "));
    CAPTURE(chats);
    CHECK(count("draft: ") == 0);
    CHECK(count("could not answer") == 0);
    for (int number = 0; number < messages; ++number) {
      CAPTURE(number);
      const auto answers = count(fmt::format("#{};", number));
      CHECK((answers == 1 || (has_edits && answers > 1) || (has_stops && answers == 0)));
    }
    CHECK(std::set(test.tool_runs.begin(), test.tool_runs.end()).size() == test.tool_runs.size());
    CHECK(test.environment.run(test.memory->list_state({"bot"}, {.prefix = "plugin/wire/busy/"})).empty());
  }
}

}  // namespace
}  // namespace confab::testing
