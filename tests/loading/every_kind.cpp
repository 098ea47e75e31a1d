// Plugins, a command, a tool source, a provider and a channel in one library. $FAULT makes its entry point misbehave.
#include <confab/entry_point.hpp>
#include <confab/host.hpp>
#include <cstdio>
#include <cstdlib>

using namespace confab;

namespace {

[[gnu::constructor]] void announce() { std::fputs("initializer ran\n", stderr); }

class Parrot : public Provider {
 public:
  explicit Parrot(std::string call) : call_(std::move(call)) {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }
  Task<Reply> generate(ModelCall& call) override {
    const std::string heard = call.request().messages.back().text();
    if (heard == "fail") throw Error(Errc::quota_exceeded, "no more crackers");
    co_return Reply{.parts = {Text{call_ + " " + heard}}};
  }

 private:
  std::string call_;
  ProviderRules rules_{.maker = "parrot"};
};

void create_signer(PluginSetup& setup) {
  const std::string signature = setup.options().text("as");
  setup.before_send([signature](BeforeSend& turn) -> Task<> {
    co_await turn.environment().clock().sleep(Duration(1));
    if (turn.message().text() == "who?") turn.answer(signature);
    if (turn.message().text() == "briefly") turn.edit_view().sampling = {.temperature = 0.25, .max_output = 50};
  });
  setup.add_command({.name = "signature", .run = [signature](CommandContext&) -> Task<CommandReply> {
                       co_return CommandReply{.text = "signed " + signature};
                     }});
}

void create_censor(PluginSetup& setup) {
  setup.after_receive([](AfterReceive& turn) -> Task<> {
    const std::string text = turn.reply().text();
    if (text.find("FORBIDDEN") != std::string::npos) throw Error(Errc::refused, "that may not be said");
    if (text.find("RUDE") != std::string::npos) turn.edit_reply().parts = {Text{"[removed]"}};
    co_return;
  });
}

void create_die(PluginSetup& setup) {
  setup.add_tool({.spec = {.name = "roll", .description = "Rolls a loaded die."},
                  .run = [face = setup.options().integer("face")](ToolContext&) -> Task<std::string> {
                    co_return std::to_string(face);
                  }});
}

void create_doorbell(PluginSetup& setup) {
  setup.add_service({[sound = setup.options().text("sound")](Host& host) -> Task<> {
    co_await host.send({.to = {"doorbell:front"}, .parts = {Text{sound}}});
    Signal never;
    co_await never.wait();
  }});
}

void misbehave(Registry& registry, std::string_view fault) {
  if (fault == "throws") throw std::runtime_error("no licence file");
  if (fault == "clashes") registry.add_plugin({.name = "trim", .create = create_signer});
  if (fault == "incomplete") registry.add_store({.name = "hollow"});
}

}  // namespace

CONFAB_PLUGIN(registry) {
  if (const char* fault = std::getenv("FAULT")) misbehave(registry, fault);  // NOLINT(concurrency-mt-unsafe)
  registry.add_plugin(
      {.name = "signer", .options = {Option::text("as", "A name.").required()}, .create = create_signer});
  registry.add_plugin({.name = "censor", .create = create_censor});
  registry.add_tool_source(
      {.name = "die", .options = {Option::integer("face", "What comes up.").between(1, 6)}, .create = create_die});
  registry.add_channel(
      {.name = "doorbell", .options = {Option::text("sound", "Its message.").required()}, .create = create_doorbell});
  registry.add_provider({.name = "parrot",
                         .options = {Option::choice("call", "Its cry.", {"squawk", "chirp"}).defaults_to("squawk")},
                         .create = [](Environment&, const Model&, const Options& options) {
                           return std::make_unique<Parrot>(options.text("call"));
                         }});
}
