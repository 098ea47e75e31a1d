#include "providers/openai_chat/provider.hpp"

#include <boost/algorithm/string/predicate.hpp>

#include "providers/endpoint.hpp"
#include "providers/openai_chat/decoder.hpp"
#include "providers/openai_chat/encoder.hpp"

namespace confab::openai_chat {
namespace {

constexpr const char* name = "openai-chat";

Dialect choose_dialect(const std::string& setting, const std::string& host) {
  const auto is = [&](std::string_view dialect, std::string_view domain) {
    return setting == dialect || (setting == "auto" && ("." + host).ends_with(domain));
  };
  if (is("openai", ".openai.com") || is("openai", ".openai.azure.com")) return Dialect::openai;
  if (is("deepseek", ".deepseek.com")) return Dialect::deepseek;
  return is("gemini", ".googleapis.com") ? Dialect::gemini : Dialect::generic;
}

class ChatProvider : public Provider {
 public:
  ChatProvider(Environment& environment, const Model& model, const Options& options)
      : endpoint_(environment, options),
        encoder_(model, choose_dialect(options.text("dialect"), endpoint_.host()),
                 extra_request_fields(options, {"model", "messages", "stream", "tools", "n"})),
        rules_{.maker = endpoint_.maker(name, model.id)} {}

  [[nodiscard]] const ProviderRules& rules() const override { return rules_; }

  Task<Reply> generate(ModelCall& call) override {
    if (!must_alternate_) {
      try {
        co_return co_await complete(call, encoder_.encode(call.request()));
      } catch (const Error& error) {
        if (!boost::icontains(error.what(), "roles must alternate")) throw;
      }
      must_alternate_ = true;
    }
    co_return co_await complete(call, encoder_.encode(with_alternating_roles(call.request())));
  }

 private:
  Task<Reply> complete(ModelCall& call, std::string body) {
    Decoder decoder(call, reader_, rules_.maker);
    co_await endpoint_.stream(endpoint_.request("POST", "/chat/completions", std::move(body)), decoder);
    co_return decoder.finish();
  }

  Endpoint endpoint_;
  Encoder encoder_;
  ProviderRules rules_;
  JsonReader reader_;
  /// Learnt from the server's refusal, since it depends on the model's chat template.
  bool must_alternate_ = false;
};

}  // namespace

ProviderType provider_type() {
  std::vector<Option> options = Endpoint::describe("https://api.openai.com/v1");
  options.push_back(Option::choice("dialect", "Whose quirks to follow; `auto` goes by the host.",
                                   {"auto", "generic", "openai", "deepseek", "gemini"})
                        .defaults_to("auto"));
  return {.name = name,
          .help = "OpenAI's Chat Completions, which Ollama, llama.cpp, vLLM and OpenRouter also serve.",
          .options = std::move(options),
          .create = [](Environment& environment, const Model& model, const Options& given) {
            return std::make_unique<ChatProvider>(environment, model, given);
          }};
}

}  // namespace confab::openai_chat
