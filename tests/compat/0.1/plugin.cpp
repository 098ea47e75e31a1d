// Every hook, a guard, a tool, a command, a provider and a channel.
#include <confab/async.hpp>
#include <confab/channel.hpp>
#include <confab/entry_point.hpp>
#include <confab/search.hpp>
#include <nlohmann/json.hpp>

using namespace confab;

namespace {

class Parrot : public Provider {
 public:
  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }
  Task<Reply> generate(ModelCall& call) override {
    call.stream_text("Squawk");
    co_return Reply{.parts = {Text{"Squawk"}}, .stop = Stop::end, .usage = {.input_tokens = 1, .output_tokens = 1}};
  }

 private:
  ProviderRules rules_{.maker = "parrot"};
};

class Bottle : public Channel {
 public:
  explicit Bottle(Environment& environment) : environment_(environment) {}

  Task<> receive(Inbox& inbox) override {
    if (inbox.cursor().is_null()) {
      Incoming message{.id = "1", .chat = {.id = "sailor", .room = "sea"}, .sender = "sailor", .text = "Ahoy"};
      co_await inbox.store({std::move(message)}, Json(1));
    }
    co_await environment_.clock().sleep(std::chrono::hours(1));
  }
  Task<> send(const Outgoing& message) override {
    environment_.log(LogLevel::notice, "thrown back: " + message.content.text);
    co_return;
  }

 private:
  Environment& environment_;
};

void add_hooks(PluginSetup& setup, const std::string& ship) {
  setup.before_send([ship](BeforeSend& turn) -> Task<> {
    turn.keep_in_view("Aboard the " + ship);
    if (turn.message().text().starts_with("Polly")) turn.use_model("polly", "it was called");
    if (turn.occasion() != BeforeSend::Occasion::first_call) co_return;
    co_await turn.state(StateScope::user).update("turns", [](Json& turns) {
      turns = turns.is_null() ? 1 : turns.get<int>() + 1;
    });
  });
  setup.after_receive([ship](AfterReceive& turn) -> Task<> {
    for (Part& part : turn.edit_reply().parts) {
      if (auto* text = part.as<Text>()) text->text += " (" + ship + ")";
    }
    co_return;
  });
  setup.before_tool([](BeforeTool& turn) -> Task<> {
    if (turn.call().name != "depth" || turn.call_key().empty()) turn.deny("not aboard");
    co_return;
  });
  setup.after_tool([](AfterTool& turn) -> Task<> {
    turn.replace_result(turn.result().text + " fathoms");
    co_return;
  });
  setup.after_turn([](AfterTurn& turn) -> Task<> {
    const Json tokens = turn.snapshot().tokens();
    co_await turn.state(StateScope::conversation).set("tokens", tokens);
  });
  setup.guard(
      [](GuardedCall& call) -> Task<> {
        if (call.input_tokens() > call.model().max_context) throw Error(Errc::refused, "too heavy");
        co_return;
      },
      {});
}

void create_logbook(PluginSetup& setup) {
  add_hooks(setup, setup.options().text("ship"));
  setup.add_tool({.spec = {.name = "depth", .description = "Sounds the depth."},
                  .idempotent = true,
                  .run = [depth = setup.options().integer("depth")](ToolContext& call) -> Task<std::string> {
                    std::string result;
                    co_await call.environment().workers().run([&] { result = std::to_string(depth); });
                    co_return result;
                  }});
  setup.add_command(
      {.name = "logbook", .help = "Counts the turns.", .run = [](CommandContext& command) -> Task<CommandReply> {
         const Json turns = co_await command.state(StateScope::user).get("turns");
         co_return CommandReply{.text = dump_json(turns) + " turns"};
       }});
}

}  // namespace

CONFAB_PLUGIN(registry) {
  registry.add_plugin({.name = "logbook",
                       .help = "Keeps a ship's log.",
                       .options = {Option::text("ship", "Its name.").required(),
                                   Option::integer("depth", "In fathoms.").between(1, 99).defaults_to("12")},
                       .create = create_logbook});
  registry.add_provider({.name = "parrot", .create = [](Environment&, const Model&, const Options&) {
                           return std::make_unique<Parrot>();
                         }});
  registry.add_channel({.name = "bottle", .options = {allow_option()}, .create = [](PluginSetup& setup) {
                          run_channel(setup, std::make_shared<Bottle>(setup.environment()));
                        }});
}
