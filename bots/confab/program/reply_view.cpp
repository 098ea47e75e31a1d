#include "program/reply_view.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/strings.hpp"

namespace confab::cli {
namespace {

constexpr std::size_t tool_line_characters = 160;

std::string without_space(std::string text) {
  std::erase_if(text, [](char byte) { return byte == ' ' || byte == '\n' || byte == '\t'; });
  return text;
}

std::string as_lines(std::string_view text) {
  std::string lines = printable(text);
  if (!lines.ends_with('\n')) lines += '\n';
  return lines;
}

}  // namespace

ReplyView::ReplyView(Environment& environment) : environment_(environment), spinner_(environment.clock()) {}

void ReplyView::begin() {
  waiting_ = true;
  spin();
}

void ReplyView::end() {
  spinner_.stop();
  end_block();
  waiting_ = interleaved_ = false;
  tools_running_ = 0;
  reply_.clear();
  provisional_.clear();
}

void ReplyView::spin() {
  if (waiting_ && block_ == Block::none) spinner_.start(tools_running_ > 0 ? "working" : "thinking");
}

void ReplyView::show(const Event& event) {
  switch (event.kind) {
    case Event::Kind::text:
      if (live_) stream(Block::text, event.text);
      return;
    case Event::Kind::reasoning:
      if (shows_reasoning_) stream(Block::reasoning, event.text);
      return;
    case Event::Kind::reset:
      return withdraw();
    case Event::Kind::tool_started:
      ++tools_running_;
      aside(Tone::dim, printable_line(fmt::format("→ {} {}", event.text, event.detail), tool_line_characters));
      // The model call is over, and what it said stands.
      provisional_.clear();
      interleaved_ = false;
      return;
    case Event::Kind::tool_finished:
      tools_running_ = std::max(tools_running_ - 1, 0);
      if (event.detail.empty()) return spin();
      return aside(Tone::dim, printable_line(fmt::format("✗ {}: {}", event.text, event.detail), tool_line_characters));
    case Event::Kind::notice:
      return aside(Tone::dim, fmt::format("({})", event.text));
    case Event::Kind::steered:
      return aside(Tone::dim, fmt::format("(taken in: \"{}\")", printable_line(event.text, 60)));
    case Event::Kind::recovering:
      return aside(Tone::dim,
                   fmt::format("(finishing the interrupted reply to \"{}\")", printable_line(event.text, 40)));
  }
}

void ReplyView::show(const SavedFiles& saved) {
  if (!saved.paths.empty()) aside(saved.are_all_saved ? Tone::plain : Tone::error, saved.report);
}

void ReplyView::aside(Tone tone, std::string_view text) {
  spinner_.stop();
  end_block();
  interleaved_ = !provisional_.empty();
  write_err(style_.paint(tone, printable(text)) + "\n");
  spin();
}

void ReplyView::stream(Block block, std::string_view piece) {
  std::string text = held_space_ + filter_.feed(piece);
  const std::size_t kept = text.find_last_not_of(" \t\n") + 1;
  if (kept == 0) {
    held_space_ = std::move(text);
    return;
  }
  held_space_ = text.substr(kept);
  text.resize(kept);

  if (block != block_) {
    spinner_.stop();
    if (block_ != Block::none) put(block_, "\n\n");
    // Blank lines are dropped, but not the indentation of the first line.
    text.erase(0, text.find_last_of('\n', text.find_first_not_of(" \t\n")) + 1);
    if (provisional_.empty()) reply_.clear();
    block_ = block;
  }
  if (block == Block::text) reply_ += text;
  put(block, text);
}

void ReplyView::put(Block block, std::string_view text) {
  provisional_ += text;
  if (block == Block::reasoning) return write_err(style_.paint(Tone::dim, text));
  try {
    write_out(text);
  } catch (const Error& error) {
    write_failure_ = error;
  }
}

void ReplyView::end_block() {
  if (block_ != Block::none) put(std::exchange(block_, Block::none), "\n");
  held_space_.clear();
  filter_ = {};
}

void ReplyView::withdraw() {
  spinner_.stop();
  end_block();
  if (!provisional_.empty()) {
    const TerminalSize size = terminal_size(Stream::out);
    const std::size_t rows = rows_descended(provisional_, size.columns);
    if (can_erase_ && !interleaved_ && rows < size.rows) {
      put(Block::text, erase_from(rows));
    } else {
      aside(Tone::dim, "(the text above is withdrawn)");
    }
  }
  reply_.clear();
  provisional_.clear();
  interleaved_ = false;
  spin();
}

Task<> ReplyView::finish(const Outcome& outcome) {
  const bool completed = outcome.status == Status::completed;
  // JSON can escape what would otherwise be removed, and so keep its value.
  const std::string text = printable(Json::accept(outcome.text) ? printable_json(outcome.text) : outcome.text);
  // A stored outcome streams nothing, and a plugin may have replaced what was streamed.
  const bool unseen = completed ? without_space(text) != without_space(reply_) : reply_.empty();
  if (unseen && completed && !reply_.empty()) withdraw();
  end();

  if (unseen && !is_blank(text)) {
    const std::string lines = as_lines(text);
    if (completed || live_) {
      co_await write_out(environment_.workers(), lines);
    } else {
      write_err(lines);
    }
  }
  show_ending(outcome);
  if (write_failure_) throw Error(*std::exchange(write_failure_, std::nullopt));
}

void ReplyView::show_ending(const Outcome& outcome) {
  if (outcome.status == Status::cancelled) {
    aside(Tone::dim, "(stopped)");
  } else if (!outcome.awaiting.empty()) {
    aside(Tone::strong, describe_awaited(outcome.awaiting));
  } else if (outcome.error) {
    aside(Tone::error, fmt::format("error: {} [{}]", outcome.error->what(), to_string(outcome.error->code())));
  } else if (is_paused(outcome.handoff) && outcome.text.empty()) {
    aside(Tone::dim, "(the bot is paused, and a person will read this; /bot goes back to the bot)");
  } else if (outcome.stop == Stop::length) {
    aside(Tone::dim, "(the reply was cut at the length limit; ask for the rest, or raise max_output)");
  } else if (outcome.stop == Stop::refusal) {
    aside(Tone::dim, "(the model declined, or the provider's filter stopped it)");
  }
}

}  // namespace confab::cli
