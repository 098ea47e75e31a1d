#include <algorithm>
#include <chrono>
#include <confab/channel.hpp>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"
#include "bot/channels/styled_text.hpp"
#include "discord/markup.hpp"
#include "discord/messages.hpp"
#include "fuzz/target.hpp"
#include "matrix/events.hpp"
#include "models/transcription/length.hpp"
#include "reminders/when.hpp"
#include "slack/blocks.hpp"
#include "slack/content.hpp"
#include "telegram/wire.hpp"

namespace confab::fuzz {
namespace {

/// What `StyledText` promises to every channel.
void check_spans(const StyledText& styled) {
  const std::string_view text = styled.text;
  require(is_utf8(text), "styled text is UTF-8");
  std::vector<const StyledText::Span*> open;
  std::size_t last_begin = 0;
  for (const StyledText::Span& span : styled.spans) {
    require(last_begin <= span.begin && span.begin < span.end && span.end <= text.size(), "spans are in order");
    require(is_utf8(text.substr(span.begin, span.end - span.begin)), "a span is whole characters");
    require(span.style != StyledText::Style::link || span.detail.find(':') != std::string::npos, "a link has a URL");
    while (!open.empty() && open.back()->end <= span.begin) open.pop_back();
    require(open.empty() || span.end <= open.back()->end, "spans nest");
    open.push_back(&span);
    last_begin = span.begin;
  }
}

std::string without_space(std::string text) {
  std::erase_if(text, [](char byte) { return is_blank({&byte, 1}); });
  return text;
}

std::string text_in(const Json& blocks) {
  std::string text;
  for (const Json& part : blocks.at(0).at("elements")) {
    for (const Json& element : part.at("elements")) text += element.at("text").get<std::string>();
  }
  return text;
}

bool fuzz_markdown(std::string_view input) {
  constexpr std::size_t max_length = 256;
  const StyledText whole = channels::render({{channels::Passage::Form::markdown, valid_utf8(std::string(input))}});
  check_spans(whole);
  std::string sent;
  for (const StyledText& piece : channels::split(whole, max_length)) {
    check_spans(piece);
    const auto characters =
        std::ranges::count_if(piece.text, [](unsigned char byte) { return (byte & 0xC0U) != 0x80; });
    require(!is_blank(piece.text) && std::cmp_less_equal(characters, max_length) && piece.spans.size() <= 100,
            "a channel can send each piece");
    sent += piece.text;
    const Outgoing message{.content = piece};
    require(telegram::write_message(message).at("text") == piece.text, "Telegram gets the text as it is");
    require(is_utf8(matrix::write_content(message).value("formatted_body", "")), "Matrix gets HTML in UTF-8");
    require(is_utf8(discord::write_markup(piece)), "Discord gets Markdown in UTF-8");
    require(without_space(text_in(slack::write_blocks(message))) == without_space(piece.text), "Slack gets every word");
  }
  require(without_space(sent) == without_space(whole.text), "splitting loses nothing but white space");
  return !whole.spans.empty();
}

bool fuzz_telegram(std::string_view input) {
  const Json update = json_in(input);
  telegram::UnfinishedMessages unfinished;
  const std::vector<Incoming> messages =
      telegram::read_updates(Json::array({update, update}), {"1", "the_bot"}, unfinished);
  for (const Incoming& message : messages) require(is_utf8(message.text), "a message is UTF-8");
  return !messages.empty();
}

bool fuzz_matrix(std::string_view input) {
  const matrix::Room room{"!room:x", "@bot:x", {{"@bot:x", "Bot"}, {"@ana:x", "Ana"}}};
  const Json event = json_in(input);
  matrix::mentions(event, room.me);
  matrix::read_event(matrix::as_edited(event, event), room);
  const std::optional<Incoming> message = matrix::read_event(event, room);
  if (!message) return false;
  require(is_utf8(message->text), "a message is UTF-8");
  const Outgoing reply{.chat = message->chat, .reply_to = message->reply_to, .content = {.text = "Hello."}};
  require(matrix::write_content(reply).at("body") == "Hello.", "it can be answered");
  return true;
}

bool fuzz_discord(std::string_view input) {
  const Json event = json_in(input);
  const discord::Identity me{.id = "1", .name = "Bot", .role = "2"};
  discord::read_interaction(event, discord::chat_in(event, "3"));
  require(is_utf8(discord::read_message(event, {}, me).text), "a message is UTF-8");
  return discord::is_from_person(event) && discord::addresses(event, me);
}

bool fuzz_slack(std::string_view input) {
  const Json message = json_in(input);
  const std::string text = text_field(message, {"text"});
  slack::forwards_in(message, {}, "U1");
  slack::key_of(message);
  require(is_utf8(slack::read_content(message, {}, "U1").text), "a message is UTF-8");
  require(slack::mentioned_in(slack::write_text(text)).empty(), "written text mentions nobody");
  return slack::mentioned_in(text).contains("U1");
}

bool fuzz_recording(std::string_view input) {
  const double seconds = length_of_recording(input);
  require(seconds >= 0 && seconds <= static_cast<double>(input.size()),
          "a recording is no longer than its size allows");
  return seconds >= 1;
}

bool fuzz_schedule(std::string_view input) {
  // A day before the clocks go forward there.
  constexpr Time now = std::chrono::sys_days(std::chrono::year(2026) / 3 / 28) + std::chrono::minutes(90);
  const std::string zone = "Europe/Madrid";
  const auto when = unless_refused([input] { return reminders::When::parse(valid_utf8(std::string(input))); });
  const std::optional<Time> first = when ? when->first(now, zone) : std::nullopt;
  if (!first) return false;
  require(*first > now, "a reminder lies ahead");
  const std::optional<Time> next = when->next(*first, *first, zone);
  require(!next || *next > *first, "a rhythm moves on");
  return true;
}

}  // namespace

Targets channel_targets() {
  return {{"markdown", fuzz_markdown}, {"telegram", fuzz_telegram}, {"matrix", fuzz_matrix},
          {"discord", fuzz_discord},   {"slack", fuzz_slack},       {"recording", fuzz_recording},
          {"schedule", fuzz_schedule}};
}

}  // namespace confab::fuzz
