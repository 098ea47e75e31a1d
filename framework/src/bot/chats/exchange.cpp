#include "bot/chats/exchange.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstring>
#include <iterator>
#include <variant>

#include "base/strings.hpp"
#include "log/transcript/same_content.hpp"

namespace confab::chats {
namespace {

/// UIs strip these blocks, or fold the reasoning and the calls that they were sent into such a block.
std::string without_thinking(std::string text) {
  static const re2::RE2 block(R"((?s)<(?:think|thinking|thought|reasoning)>.*?(?:</(?:think|thinking|thought|)"
                              R"(reasoning)>|$)|<details\s+type=".*?(?:</details>|$)|:::thinking.*?:::)");
  re2::RE2::GlobalReplace(&text, block, "");
  return text;
}

bool header_has(const StoredRecord& stored, std::string_view members) {
  constexpr std::size_t header_bytes = 160;
  return std::string_view(stored.json).substr(0, header_bytes).find(members) != std::string_view::npos;
}

}  // namespace

std::string without_white_space(std::string_view text) {
  std::string rest;
  rest.reserve(text.size());
  std::ranges::copy_if(text, std::back_inserter(rest),
                       [](char each) { return each != ' ' && (each < '\t' || each > '\r'); });
  return rest;
}

std::size_t find_long(std::string_view text, std::string_view part, std::size_t from) {
  if (from >= text.size() || part.empty()) return text.find(part, from);
  const void* found = memmem(text.data() + from, text.size() - from, part.data(), part.size());
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
}

std::string Exchange::prompt_words() const { return fmt::format("user {} {}", fmt::join(files, ","), prompt); }

void Exchange::add(const MessageFields& message, Seq at) {
  has_prompt = has_prompt || message.role == Role::user;
  if (message.role == Role::assistant && first_reply == 0) first_reply = at;
  for (const Part& part : message.parts) {
    const auto* text = part.as<Text>();
    if (const auto* result = part.as<ToolResult>()) {
      results.emplace_back(result->call_id, digest(trimmed(result->text), 16));
    } else if (message.role == Role::assistant && text != nullptr && !text->commentary) {
      const std::string words = without_white_space(without_thinking(text->text));
      reply += words;
      if (!words.empty()) last_text = at;
    } else if (message.role == Role::user && text == nullptr) {
      const auto* image = part.as<Image>();
      files.push_back(image != nullptr && !image->url.empty() ? image->url : digest_of_part(part));
    } else if (message.role == Role::user && !text->transcribed && !is_blank(text->text)) {
      prompt.append(prompt.empty() ? "" : "\n").append(trimmed(text->text));
    }
  }
}

std::vector<Exchange> exchanges_of(const std::vector<openai::Input::Item>& items) {
  std::vector<Exchange> exchanges;
  for (std::size_t at = 0; at < items.size(); ++at) {
    const auto& message = std::get<MessageFields>(items[at]);
    if (exchanges.empty() || message.role == Role::user) exchanges.push_back({.start = at});
    exchanges.back().add(message, at);
  }
  return exchanges;
}

ExchangeReader::ExchangeReader(Store& store, Scope conversation, Seq through)
    : records_(store, std::move(conversation), {.to = through, .direction = Direction::backward, .limit = 32}) {}

Task<std::optional<Exchange>> ExchangeReader::next() {
  Exchange exchange;
  bool is_resumed = false;
  std::vector<Message> messages;
  while (const StoredRecord* stored = co_await records_.next()) {
    if (exchange.response == 0 && header_has(*stored, R"("kind":"annex","name":"response")"))
      exchange.response = stored->seq;
    // Settings repeat the client's instructions and tools in each turn, and so are most of what there is to decode.
    if (header_has(*stored, R"("kind":"settings")") || header_has(*stored, R"("kind":"annex")")) continue;
    const Record record = decode_record(*stored);
    if (const auto* message = record.as<Message>()) messages.push_back(*message);
    if (const auto* retraction = record.as<Retraction>()) records_.skip_to_before(retraction->from);
    if (const auto* end = record.as<TurnEnd>())
      exchange.state = end->status == Status::completed ? Exchange::State::completed : Exchange::State::failed;
    is_resumed = is_resumed || record.as<Resumed>() != nullptr;
    if (record.as<Recovery>() != nullptr && !is_resumed && !exchange.recovered) exchange.recovered = record.time;
    const auto* parked = record.as<Parked>();
    if (parked != nullptr && !is_resumed && exchange.state == Exchange::State::open) {
      exchange.state = Exchange::State::parked;
      for (const Parked::Call& call : parked->calls) exchange.awaited.insert(call.id);
    }
    if (record.as<TurnStart>() == nullptr) continue;
    exchange.start = record.seq;
    exchange.time = messages.empty() ? record.time : messages.back().fields().time;
    for (auto message = messages.rbegin(); message != messages.rend(); ++message)
      exchange.add(message->fields(), message->seq());
    co_return exchange;
  }
  co_return std::nullopt;
}

}  // namespace confab::chats
