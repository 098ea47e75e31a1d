// What release 0.2 added for plugins: hooks, facts, quotes, documents, files, and the optional methods to override.
#include <confab/backoff.hpp>
#include <confab/channel.hpp>
#include <confab/documents.hpp>
#include <confab/entry_point.hpp>
#include <confab/facts.hpp>
#include <confab/kept.hpp>
#include <confab/login.hpp>
#include <confab/multipart.hpp>
#include <confab/search.hpp>
#include <confab/visitor.hpp>
#include <nlohmann/json.hpp>

using namespace confab;

namespace {

FileBytes bytes_of(std::string text) { return std::make_shared<const std::string>(std::move(text)); }

class Oracle : public Provider {
 public:
  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }
  Task<Reply> generate(ModelCall& call) override {
    if (call.request().sampling.seed) call.passed_over("a seed");
    const std::string text = call.request().output ? R"({"wind":"west"})" : call.trace().traceparent;
    co_return Reply{.parts = {Text{text}}, .stop = Stop::end, .usage = {.input_tokens = 2, .cache_write_tokens = 1}};
  }
  Task<std::optional<std::int64_t>> look_up_silent_window() override { co_return std::nullopt; }
  [[nodiscard]] double cache_write_factor() const override { return 2; }

 private:
  ProviderRules rules_{.maker = "oracle", .max_pdf_bytes = 1000, .max_pdf_pages = 1, .takes_output_format = true};
};

class Kite : public Channel {
 public:
  explicit Kite(Environment& environment) : environment_(environment) {}

  Task<> receive(Inbox& inbox) override {
    if (inbox.cursor().is_null()) {
      Incoming message{.id = "1", .chat = {.id = "sailor", .room = "sky"}, .sender = "sailor", .text = "Read this"};
      message.message_id = "m1";
      message.quotations = {QuotedMessage{.kind = QuotedMessage::Kind::forward, .author = "Ben", .text = "Storm"}};
      message.files = {RemoteFile{.id = "f1", .name = "log.txt", .media_type = "text/plain"}};
      co_await inbox.store({std::move(message)}, Json(1));
    }
    co_await environment_.clock().sleep(Backoff(std::chrono::hours(1), std::chrono::hours(2)).next());
  }
  Task<std::string> download(const std::string& /*id*/, std::size_t /*max_bytes*/) override {
    co_return "Gale force 9";
  }
  Task<> send(const Outgoing& message) override {
    environment_.log(LogLevel::notice, "flown: " + message.content.text);
    co_return;
  }
  Task<> send_file(const Outgoing& message, const Attachment& file) override {
    HttpRequest request;
    make_form_post(environment_, request, {{"key", message.key}}, is_image_type(file.media_type) ? "photo" : "file",
                   file);
    co_return;
  }
  Task<std::string> send_with_buttons(const Outgoing& message) override { co_return message.buttons.at(0).value; }
  Task<std::string> check() override { co_return "aloft"; }
  Task<std::string> show_draft(const Outgoing& message) override { co_return message.key; }
  Task<> withdraw_draft(const Chat& /*chat*/, const std::string& /*draft*/) override { co_return; }
  Task<> remove_buttons(const Chat& /*chat*/, const std::string& /*message_id*/) override { co_return; }
  Task<> offer_commands(const std::vector<MenuEntry>& /*menu*/) override { co_return; }
  [[nodiscard]] std::optional<Duration> draft_interval(const Chat& /*chat*/) const override { return Duration(1000); }
  [[nodiscard]] bool has_buttons() const override { return true; }
  [[nodiscard]] bool fits(const StyledText& content) const override { return content.spans.size() < 50; }

 private:
  Environment& environment_;
};

class BatchingStore : public Store {
 public:
  Task<std::vector<std::vector<StoredRecord>>> read_each(const std::vector<RecordRead>& reads) override = 0;
};

class BatchingIndex : public SearchIndex {
 public:
  Task<std::vector<Found>> look_up(const Lookup& lookup) override = 0;
};

Task<> screen(BeforeTurn& turn) {
  const std::string text = turn.messages().back().text();
  if (is_paused(turn.handoff())) turn.resume();
  if (text == "Ping" && !is_visitor(turn.conversation().owner)) turn.answer("Pong" + turn.end_user());
  if (text == "Mayday") co_await turn.pause({.reason = "In distress"});
}

Task<> remind(BeforeSend& turn) {
  QuotingText facts;
  for (const Fact& fact : co_await turn.facts()->all()) facts.add("Sighted: ").quote(fact.passage).add("\n");
  if (!facts.quotes().empty()) turn.keep_in_view(facts);

  QuotingText found;
  for (const Hit& hit : co_await turn.recall_documents(1000))
    found.add(hit.file + ", ").quote_place(hit.passage, hit.place).add(": ").quote_in_json(hit.passage).add("\n");
  for (const Hit& hit : co_await turn.recall(1000)) found.quote(hit.passage.part(0, 100)).add("\n");
  if (!found.quotes().empty() && turn.uncut_tokens() >= turn.tokens()) turn.attach_note("found", found);
}

Task<std::string> sight(ToolContext& call) {
  const Fact fact = co_await call.facts()->add("A whale", 10);
  call.attach({.name = "whale.txt", .bytes = bytes_of("Blue"), .for_user = true});
  co_return call.result_of(QuotingText().add("Logged.").derive_from(fact.passage.source));
}

Task<std::vector<KeptItem>> sightings(Context& person) {
  std::vector<KeptItem> items;
  for (const Fact& fact : co_await person.facts()->all())
    items.push_back({.id = std::to_string(fact.id), .text = fact.text(), .source = fact.origin});
  co_return items;
}

Task<CommandReply> forecast(CommandContext& command) {
  const Json schema{{"type", "object"}};
  const Json answer = co_await command.call_model_for_json("oracle", {.messages = {{Role::user, "Wind?"}}}, schema);
  const std::vector<Hit> hits = co_await command.search_documents("neap", 1000);
  if (command.is_from_desk() || command.seen_turn()) co_await command.embed({"wind"}, EmbedAs::query);
  co_return CommandReply{.text = answer.at("wind").get<std::string>() + ", " + hits.at(0).file};
}

void create_almanac(PluginSetup& setup) {
  setup.allow_handoff({.waiting = "Help is coming.", .taken = "Help is here.", .ended = "All is well."});
  setup.before_turn(screen);
  setup.before_send_last(remind);
  setup.add_turn_tool_finder([](TurnContext&) -> Task<std::vector<Tool>> {
    co_return std::vector<Tool>{{.spec = {.name = "sight"}, .run = sight}};
  });
  setup.add_command({.name = "forecast", .help = "Tells the wind.", .run = forecast, .at_desk = true});
  setup.add_checkup({.subject = "barometer", .run = []() -> Task<std::string> { co_return "steady"; }});
  setup.add_kept_list({.name = "sightings",
                       .title = "Sightings",
                       .items = sightings,
                       .correct = [](Context& person, KeptItem item, std::string text) -> Task<> {
                         co_await person.facts()->replace(std::stoll(item.id), std::move(text));
                       },
                       .remove = [](Context& person, KeptItem item) -> Task<> {
                         co_await person.facts()->forget(std::stoll(item.id));
                       }});

  const std::shared_ptr<Vault> vault = setup.vault("harbour");
  setup.add_login({.name = "harbour",
                   .log_in = [vault](std::string user, Browser&) -> Task<std::string> {
                     co_await vault->write(std::move(user), "berth 4");
                     co_return "Moored.";
                   },
                   .log_out = [vault](std::string user) -> Task<std::string> {
                     co_return dump_json(co_await vault->read(std::move(user)));
                   }});

  Documents& tables = *setup.documents("tables");
  tables.refresh_with([&tables]() -> Task<Duration> {
    if ((co_await tables.list()).empty()) {
      tables.expect(1);
      co_await tables.put("tides.txt", "1", bytes_of("Neap tides follow the quarter moon."));
      co_await tables.finish();
    }
    co_return std::chrono::hours(1);
  });
}

}  // namespace

CONFAB_PLUGIN(registry) {
  registry.add_plugin({.name = "almanac", .create = create_almanac, .keeps_reply_text = true});
  registry.add_provider({.name = "oracle", .create = [](Environment&, const Model&, const Options&) {
                           return std::make_unique<Oracle>();
                         }});
  registry.add_channel({.name = "kite", .options = {allow_option(), stream_option()}, .create = [](PluginSetup& setup) {
                          run_channel(setup, std::make_shared<Kite>(setup.environment()));
                        }});
}
