#pragma once

#include <confab/bot.hpp>
#include <string>

namespace confab::testing {

/// Answers "re: " and the message or tool result. "call NAME JSON" calls a tool, "fail" fails, and "hang" streams a
/// word and never ends.
class EchoProvider : public Provider {
 public:
  explicit EchoProvider(Environment& environment) : environment_(environment) {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }

  Task<Reply> generate(ModelCall& call) override {
    const Message& last = call.request().messages.back();
    const auto* result = last.parts().front().as<ToolResult>();
    const std::string text = result != nullptr ? result->text : last.text();
    if (text == "fail") throw Error(Errc::unauthorized, "no such key");
    if (text.starts_with("call ")) {
      const std::size_t gap = text.find(' ', 5);
      co_return Reply{.parts = {ToolCall{"c", text.substr(5, gap - 5), text.substr(gap + 1)}}};
    }
    call.stream_text("re: ");
    co_await environment_.clock().sleep(text == "hang" ? Duration(std::chrono::hours(1)) : Duration(1));
    call.stream_text(text);
    co_return Reply{.parts = {Text{"re: " + text}}};
  }

 private:
  Environment& environment_;
  ProviderRules rules_{.maker = "echo"};
};

inline Bot echo_bot(BotSetup setup = {}, const std::string& yaml = "store: memory") {
  setup.extend = [](Registry& registry) {
    registry.add_provider({.name = "echo", .create = [](Environment& environment, const Model&, const Options&) {
                             return std::make_unique<EchoProvider>(environment);
                           }});
  };
  return Bot::from_yaml(yaml + "\nmodels: {m: {provider: echo, model: m, max_context: 1000000}}", std::move(setup));
}

}  // namespace confab::testing
