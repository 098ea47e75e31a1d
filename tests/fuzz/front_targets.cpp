#include <openssl/hmac.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <confab/testing/fake_environment.hpp>
#include <confab/visitor.hpp>
#include <nlohmann/json.hpp>

#include "base/scope_exit.hpp"
#include "base/strings.hpp"
#include "base/windows_paths.hpp"
#include "bot/chats/chores.hpp"
#include "bot/service/visitor_tokens.hpp"
#include "cases/case_file.hpp"
#include "cases/recording.hpp"
#include "cases/yaml_writer.hpp"
#include "fuzz/target.hpp"
#include "web/markdown.hpp"

namespace confab::fuzz {
namespace {

bool has_any_of(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [text](std::string_view part) { return text.find(part) != std::string_view::npos; });
}

/// Returns whether there is a formula among them.
bool check_nodes(const Json& nodes) {
  bool has_formula = false;
  for (const Json& node : nodes) {
    if (node.is_string()) {
      require(is_utf8(node.get_ref<const std::string&>()), "the page gets UTF-8");
      continue;
    }
    const std::string href = node.value("href", "https://");
    require(href.starts_with("http") || href.starts_with("mailto:") || href.starts_with("tel:"), "no link is a script");
    has_formula = check_nodes(node.at("children")) || node.at("tag") == "math" || has_formula;
  }
  return has_formula;
}

bool fuzz_page_markdown(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  testing::FakeEnvironment environment;
  web::Markdown markdown(environment.workers());
  const Json blocks = environment.run(markdown.parse(text));
  require(has_any_of(text, {"\xEF\xB7", "&#"}) || !has_any_of(dump_json(blocks), {"\uFDD0", "\uFDD1", "\uFDD2"}),
          "no stand-in reaches the page");
  return check_nodes(blocks);
}

bool fuzz_windows_paths(std::string_view input) {
  const std::string text = valid_utf8(std::string(input.substr(0, input.find('\0'))));
  const std::string shielded = shield_windows_paths(text);
  require(is_utf8(shielded), "no character is cut");
  require(has_any_of(text, {"\uFDD0", "\uFDD1"}) || unshielded(shielded.c_str()) == text, "the shield comes off");
  return shielded != text;
}

std::string in_base64url(std::string_view bytes) {
  std::string text = base64(bytes);
  std::ranges::replace(text, '+', '-');
  std::ranges::replace(text, '/', '_');
  std::erase(text, '=');
  return text;
}

/// No mutation finds a signature, so the input also serves as a header and, after its first line, claims that are
/// signed.
bool fuzz_visitor_token(std::string_view input) {
  const Secret secret("a secret that only the site and the bot know");
  testing::FakeEnvironment environment;
  const auto holder_of = [&](std::string_view token) {
    return unless_refused([&] { return holder_of_site_token(token, secret, "bot", environment.clock().now()); });
  };
  require(!holder_of(input), "no token holds without its signature");
  const std::string own = make_own_token(environment, secret, "bot");
  require(input == own || !holder_of_own_token(input, secret, "bot"), "none of confab's own does either");
  require(holder_of_own_token(own + std::string(input), secret, "bot").has_value() == input.empty(),
          "nothing can be added to a token");

  const std::size_t end = input.find('\n');
  const std::string text = in_base64url(input.substr(0, end)) + '.' + in_base64url(input.substr(end + 1));
  std::array<unsigned char, 32> mac{};
  HMAC(EVP_sha256(), secret.reveal().data(), static_cast<int>(secret.reveal().size()),
       reinterpret_cast<const unsigned char*>(text.data()), text.size(), mac.data(), nullptr);
  const auto holder = holder_of(text + '.' + in_base64url({reinterpret_cast<const char*>(mac.data()), mac.size()}));
  if (!holder) return false;
  require(holder->starts_with(std::string(visitor_prefix) + "site:"), "a site vouches only for its own visitors");
  check_id("visitor", *holder);
  return true;
}

bool fuzz_cases(std::string_view input) {
  const std::filesystem::path file = "/nowhere/cases.yaml";
  const std::string text = valid_utf8(std::string(input));
  const std::string written = cases::with_case_added("", file, "new", {{"say", text}});
  const auto tree = cases::parse_case_tree(written, file);
  require(tree->entries.at(0).value->entries.at(0).value->entries.at(0).value->text == text,
          "any message reads as it was written");

  // It would open whatever file the input names.
  if (has_any_of(input, {"schema"})) return false;
  testing::FakeEnvironment environment;
  const auto count_cases = [&](std::string_view yaml) {
    return unless_refused([&] { return cases::parse_cases(yaml, file, {"main"}, environment).cases.size(); });
  };
  const std::optional<std::size_t> count = count_cases(input);
  if (!count) return false;
  const Json content{{"turns", Json::array({{{"say", "Hi"}}})}};
  const auto grown = unless_refused([&] { return cases::with_case_added(std::string(input), file, "new", content); });
  require(!grown || count_cases(*grown) == *count + 1, "adding a case leaves the others");
  return true;
}

bool fuzz_case_recording(std::string_view input) {
  const int file = memfd_create("recording", MFD_CLOEXEC);
  const ScopeExit closing([file] { close(file); });
  require(write(file, input.data(), input.size()) == std::ssize(input), "the input is in a file");
  const auto read = unless_refused([file] { return cases::read_recording("/proc/self/fd/" + std::to_string(file)); });
  if (!read || !*read) return false;
  for (const cases::RecordedCall& call : (*read)->calls)
    require(call.reply.usage.input_tokens >= 0 && call.reply.usage.output_tokens >= 0, "no count is negative");
  return true;
}

/// The input is what a chat UI sends as a message, and as a reply.
bool fuzz_resent_chat(std::string_view input) {
  const std::string text = valid_utf8(std::string(input));
  const std::string_view part = std::string_view(text).substr(text.size() - (text.size() / 8));
  require(chats::find_long(text, part, 1) == text.find(part, 1), "the quick search finds what the plain one does");
  const auto reply_of = [](const std::string& reply) {
    chats::Exchange exchange;
    exchange.add({.role = Role::assistant, .parts = {Text{reply}}}, 1);
    return exchange.reply;
  };
  require(is_utf8(reply_of(text)) && reply_of("<think>Hm.</think>\n" + text + '\n') == reply_of(text),
          "a reply is known with or without its thinking");

  testing::FakeEnvironment environment;
  const openai::Doors no_bots;
  const std::vector<chats::Exchange> sent{{.has_prompt = true, .prompt = text}};
  openai::TurnRequest request;
  request.streams = true;
  require(!environment.run(chats::is_chore(no_bots, request, sent)), "no words make a person's message a UI's own");
  request.streams = false;
  return environment.run(chats::is_chore(no_bots, request, sent));
}

}  // namespace

Targets front_targets() {
  return {{"page_markdown", fuzz_page_markdown},   {"windows_paths", fuzz_windows_paths},
          {"visitor_token", fuzz_visitor_token},   {"cases", fuzz_cases},
          {"case_recording", fuzz_case_recording}, {"resent_chat", fuzz_resent_chat}};
}

}  // namespace confab::fuzz
