#pragma once

#include <confab/environment.hpp>
#include <confab/text.hpp>
#include <optional>
#include <string>
#include <string_view>

namespace confab::cli {

/// The variable that config/ollama.yaml takes its address from, since OLLAMA_HOST is seldom a whole URL.
constexpr const char* ollama_url_variable = "CONFAB_OLLAMA_URL";

/// The base URL that a value of OLLAMA_HOST stands for, by Ollama's own rules. An empty value gives the default.
std::string ollama_url(std::string_view host);

/// Sets `ollama_url_variable` from OLLAMA_HOST, if only the latter is set. Call it before any thread starts.
void derive_ollama_url();

/// Whether `text` can stand as it is in a YAML scalar, a `${VAR:-default}` and a word of the shell.
bool is_inert(std::string_view text);

/// The first model of an answer from /api/tags that can chat, and that runs on this computer.
std::optional<std::string> first_chat_model(const Json& tags);

struct Ollama {
  std::string url;
  std::string model;
};

/// The running Ollama, if there is one with a chat model. `given` has what variables say; either part may be empty.
Task<std::optional<Ollama>> find_ollama(Environment& environment, Ollama given);

}  // namespace confab::cli
