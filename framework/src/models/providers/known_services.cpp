#include "models/providers/known_services.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace confab {

const std::vector<KnownService>& known_services() {
  using namespace quirk;
  using enum SchemaRule;
  static const std::vector<KnownService> services{
      {.name = "generic", .overflows = {"context length exceeded", "context_length_exceeded"}},
      {.name = "openai",
       .domains = {"openai.com", "openai.azure.com"},
       .quirks = max_completion_tokens | few_tools,
       .schemas = stated_members,
       .outputs = OutputRule::all_required,
       .shows_output = true,
       .takes_pdfs_in = {Protocol::chat, Protocol::responses},
       .overflows = {"maximum context length", "exceeds the context window", "request too large",
                     "input tokens exceed the configured limit"}},
      {.name = "anthropic",
       .domains = {"anthropic.com"},
       .schemas = object_root,
       .outputs = OutputRule::closed,
       .shows_output = true,
       .max_image_data = 10 * limits::mib,
       .takes_pdfs_in = {Protocol::messages},
       .overflows = {"prompt is too long", "exceed context limit", "exceed context window"}},
      {.name = "deepseek", .domains = {"deepseek.com"}, .quirks = reasoning_on_every_reply, .schemas = object_root},
      {.name = "gemini",
       .domains = {"googleapis.com"},
       .quirks = signed_calls,
       .schemas = plain,
       .refused_hints = {"frequency_penalty", "prompt_cache_key", "safety_identifier"},
       .overflows = {"input token count", "exceeds the maximum number of tokens"}},
      {.name = "groq",
       .domains = {"groq.com"},
       .quirks = few_tools,
       .refused_hints = {"frequency_penalty", "presence_penalty", "prompt_cache_key", "safety_identifier"},
       .overflows = {"reduce the length of the messages"},
       .usage_places = {"x_groq.usage"}},
      {.name = "mistral",
       .domains = {"mistral.ai"},
       .quirks = short_call_ids | alternating_roles | no_stream_options | bare_replies,
       .refused_hints = {"safety_identifier"},
       .moved_hints = {{"seed", "/random_seed"}},
       .overflows = {"too large for model with"}},
      {.name = "openrouter",
       .domains = {"openrouter.ai"},
       .schemas = stated_members,
       .takes_pdfs_in = {Protocol::chat}},
      {.name = "bedrock", .overflows = {"input is too long"}},
      {.name = "llama.cpp", .overflows = {"exceeds the available context size", "context size has been exceeded"}},
      {.name = "lm-studio", .overflows = {"greater than the context length", "loaded with context length of only"}},
      {.name = "minimax", .overflows = {"context window exceeds limit"}},
      {.name = "moonshot", .overflows = {"exceeded model token limit"}, .usage_places = {"choices.0.usage"}},
      {.name = "ollama", .overflows = {"exceeds the context length", "exceeded max context length"}},
      {.name = "vllm",
       .overflows = {"context length is only", "longer than the maximum model length",
                     "longer than the model's context length"}},
      {.name = "xai", .overflows = {"maximum prompt length is"}},
  };
  return services;
}

const std::vector<Hint>& known_hints() {
  static const std::vector<Hint> hints{
      {.name = "temperature",
       .places = {"/temperature", "/temperature", "/temperature", "/temperature"},
       .is_sampling = true},
      {.name = "top_p", .places = {"/top_p", "/top_p", "/top_p", ""}, .aliases = {"topP"}, .is_sampling = true},
      {.name = "top_k", .places = {"/top_k", "/top_k", "/top_k", ""}, .aliases = {"topK"}, .is_sampling = true},
      {.name = "frequency_penalty",
       .places = {"/frequency_penalty", "", "", ""},
       .aliases = {"frequencyPenalty", "penalty is not enabled"},
       .is_sampling = true},
      {.name = "presence_penalty",
       .places = {"/presence_penalty", "", "", ""},
       .aliases = {"presencePenalty", "penalty is not enabled"},
       .is_sampling = true},
      {.name = "seed", .places = {"/seed", "", "", ""}},
      {.name = "stop", .places = {"/stop", "", "/stop_sequences", ""}, .binds_as_option = true},
      {.name = "reasoning_effort",
       .places = {"/reasoning_effort", "/reasoning/effort", "/output_config/effort", ""},
       .aliases = {"effort", "reasoningEffort", "output_config", "does not support thinking"}},
      {.name = "reasoning_summary", .places = {"", "/reasoning/summary", "", ""}, .aliases = {"summaries"}},
      {.name = "parallel_tool_calls",
       .places = {"/parallel_tool_calls", "/parallel_tool_calls", "/tool_choice/disable_parallel_tool_use", ""},
       .binds_as_option = true},
      {.name = "prompt_cache_key", .places = {"/prompt_cache_key", "/prompt_cache_key", "", ""}},
      {.name = "safety_identifier", .places = {"/safety_identifier", "/safety_identifier", "/metadata/user_id", ""}},
  };
  return hints;
}

const ServiceWords& service_words() {
  using namespace quirk;
  static const ServiceWords words{
      .quirks = {{alternating_roles, {"roles must alternate"}},
                 {alternating_roles, {"role 'user' after role 'tool'"}},
                 {short_call_ids, {"call id", "length of 9"}},
                 {short_call_ids, {"call id", "length 9"}},
                 {tools_without_reasoning, {"tools with reasoning_effort"}},
                 {few_tools, {"tools", "128"}},
                 {few_tools, {"too many tools"}},
                 {max_completion_tokens, {"max_completion_tokens", "instead"}},
                 {bare_replies, {"messages", "is unsupported"}},
                 {bare_replies, {"messages", "extra inputs are not permitted"}},
                 {reasoning_on_every_reply, {"reasoning_content", "is missing"}},
                 {reasoning_on_every_reply, {"reasoning_content", "must be passed back"}},
                 {no_stream_options, {"stream_options"}}},
      .errors =
          {// OpenRouter's limit on what is under way at once passes, and its 403 is seldom about the key.
           {.code = Errc::rate_limited, .labels = {"in_flight_budget"}},
           {.code = Errc::request_refused,
            .status = 403,
            .labels = {"flagged_input", "content_policy"},
            .words = {"moderation", "flagged"}},
           {.code = Errc::quota_exceeded,
            .status = 403,
            .labels = {"_budget", "key_limit"},
            .words = {"limit exceeded"}},
           {.code = Errc::quota_exceeded,
            .labels = {"insufficient_quota", "credit_balance", "spend_limit", "usage_limit", "billing"},
            .words = {"credit balance is too low", "API usage limits"}},
           // Gemini and xAI say this with 400.
           {.code = Errc::unauthorized, .words = {"API key not valid", "incorrect API key"}},
           {.code = Errc::context_overflow,
            .labels = {"context_length_exceeded", "exceed_context_size", "request_too_large"}},
           // llama.cpp says this with 500, and OpenRouter with 404.
           {.code = Errc::request_refused, .words = {"image input"}}},
      .bad_schema = {"schema", "grammar", "function_declarations", "for function", "tools[", "tools."},
      .bad_call = {"tool call validation failed"},
      .bad_output = {"response_format", "response format", "text.format", "output_config.format", "output_format",
                     "json_object", "json mode", "structured output", "response_schema", "response mime type"},
      .bad_required_call = {"tool_choice", "tool choice", "toolChoice"},
      .before_tool_number = {"function_declarations[", "functionDeclarations[", "tools[", "tools.", "tools/"},
      .usage = {.input = {"prompt_tokens", "input_tokens"},
                .cached = {"prompt_tokens_details.cached_tokens", "input_tokens_details.cached_tokens",
                           "prompt_cache_hit_tokens", "cached_tokens", "num_cached_tokens", "cache_read_input_tokens"},
                .cache_written = {"prompt_tokens_details.cache_write_tokens", "input_tokens_details.cache_write_tokens",
                                  "cache_creation_input_tokens"},
                .output = {"completion_tokens", "output_tokens"},
                .reasoning = {"completion_tokens_details.reasoning_tokens", "output_tokens_details.reasoning_tokens",
                              "reasoning_tokens"}},
      .listing = {.window = {"/meta/n_ctx",           // llama.cpp
                             "/max_model_len",        // vLLM
                             "/max_input_tokens",     // Anthropic
                             "/context_length",       // OpenRouter
                             "/context_window",       // Groq
                             "/max_context_length"},  // Mistral
                  .max_output = {"/max_tokens", "/top_provider/max_completion_tokens", "/max_completion_tokens"},
                  .retirement = {"/shutdown_date", "/retires_at", "/expiration_date", "/deprecation"}},
      .cut_short = {"length", "model_length", "max_tokens", "MAX_TOKENS", "model_context_window_exceeded"},
      .filtered = {"content_filter", "sensitive", "SAFETY", "refusal"},
      .broken_off = {"error", "insufficient_system_resource", "network_error", "abort"},
      .returned_fields = {"reasoning_details", "extra_content", "thought_signature", "provider_specific_fields",
                          "reasoning_opaque", "encrypted_content"},
      .thinking_tags = {{"<think>", "</think>"},
                        {"<thinking>", "</thinking>"},
                        {"<thought>", "</thought>"},
                        {"[THINK]", "[/THINK]"}},
      .opened_by_template = {{"deepseek-r1"}, {"qwq"}, {"qwen3", "thinking"}, {"minimax-m2"}},
  };
  return words;
}

const KnownService& service_named(std::string_view name) {
  return *std::ranges::find(known_services(), name, &KnownService::name);
}

const KnownService& service_at(std::string_view host, std::string_view otherwise) {
  const auto is_within = [host](std::string_view domain) {
    return host == domain || (host.ends_with(domain) && host[host.size() - domain.size() - 1] == '.');
  };
  for (const KnownService& service : known_services()) {
    if (std::ranges::any_of(service.domains, is_within)) return service;
  }
  return service_named(otherwise);
}

KnownService as_hosted_at(std::string_view host, KnownService service) {
  service.shows_output = service.shows_output && service_at(host).name == service.name;
  return service;
}

ProviderRules with_pdf_limits(ProviderRules rules, Protocol protocol, const KnownService& service, const Model& model,
                              const Options& options) {
  if (!options.has("pdf") && std::ranges::count(service.takes_pdfs_in, protocol) == 0) return rules;
  // OpenAI takes 50 MB of files a request, and any number of pages. Both sizes leave room for base64.
  if (service.name == "openai") {
    rules.max_pdf_bytes = 32 * limits::mib;
    return rules;
  }
  // Anthropic takes 32 MB a request.
  rules.max_pdf_bytes = 20 * limits::mib;
  rules.max_pdf_pages = protocol == Protocol::messages && model.max_context >= 1'000'000 ? 600 : 100;
  return rules;
}

bool mentions(std::string_view text, const Wordings& wordings) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c + ('a' - 'A')) : c; };
  return std::ranges::any_of(
      wordings, [&](std::string_view one) { return !std::ranges::search(text, one, {}, lower, lower).empty(); });
}

bool is_listed(std::string_view word, const Wordings& list) { return std::ranges::find(list, word) != list.end(); }

}  // namespace confab
