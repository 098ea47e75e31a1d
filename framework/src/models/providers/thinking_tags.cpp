#include "models/providers/thinking_tags.hpp"

#include <algorithm>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "base/strings.hpp"
#include "models/providers/known_services.hpp"

namespace confab {
namespace {

/// Before the first tag.
constexpr std::size_t most_leading_spaces = 256;
constexpr std::size_t longest_mention = 200;
constexpr std::string_view lone_tag = "</think>";

/// Whether the text after an opening tag is one sentence that runs on through `closing`. Nothing if more must be seen.
std::optional<bool> is_sentence_about_tags(std::string_view text, std::string_view closing) {
  const std::string_view line = text.substr(0, std::min(text.find('\n'), longest_mention));
  const auto is_small = [](char letter) { return letter >= 'a' && letter <= 'z'; };
  if (const std::size_t first = line.find_first_not_of(' '); first != std::string_view::npos) {
    if (!is_small(line[first]) && std::string_view("<.,").find(line[first]) == std::string_view::npos) return false;
  }
  if (const std::size_t at = line.find(closing); at != std::string_view::npos) {
    const std::string_view after = line.substr(at + closing.size());
    if (after.size() >= 2) return after.starts_with(", ") || (after[0] == ' ' && is_small(after[1]));
  }
  return line.size() < text.size() ? std::optional(false) : std::nullopt;
}

bool is_text(const Part& part) { return part.as<Text>() != nullptr; }

void split_part(Reply& reply, std::vector<Part>::iterator part, std::string_view reasoning, std::string_view answer) {
  part->as<Text>()->text = answer;
  const auto next = answer.empty() ? reply.parts.erase(part) : part;
  if (!is_blank(reasoning)) reply.parts.emplace(next, Reasoning{std::string(trimmed(reasoning))});
}

}  // namespace

ThinkingSplitter::Pieces ThinkingSplitter::take(std::string_view more) {
  if (is_answering_) return {.text = std::string(more)};
  held_ += more;
  Pieces pieces;
  while (is_inside() ? seek_closing(pieces) : seek_opening(pieces)) continue;
  return pieces;
}

bool ThinkingSplitter::seek_opening(Pieces& pieces) {
  std::size_t spaces = std::min(held_.find_first_not_of(" \t\r\n"), held_.size());
  // The space after a block only sets it apart.
  if (has_opened_) held_.erase(0, std::exchange(spaces, 0));
  const std::string_view start = std::string_view(held_).substr(spaces);
  for (const auto& [opening, closing] : service_words().thinking_tags) {
    if (spaces > most_leading_spaces) break;
    if (start.starts_with(opening)) {
      const auto is_mention = has_opened_ ? false : is_sentence_about_tags(start.substr(opening.size()), closing);
      if (!is_mention && !has_ended_) return false;
      if (is_mention.value_or(false)) break;
      held_.erase(0, spaces + opening.size());
      closing_ = closing;
      has_opened_ = true;
      return true;
    }
    if (opening.starts_with(start)) return false;
  }
  is_answering_ = true;
  pieces.text = std::exchange(held_, {});
  return false;
}

bool ThinkingSplitter::seek_closing(Pieces& pieces) {
  if (const std::size_t at = held_.find(closing_); at != std::string::npos) {
    pieces.reasoning.append(held_, 0, at);
    held_.erase(0, at + std::exchange(closing_, {}).size());
    return true;
  }
  std::size_t unsure = std::min(held_.size(), closing_.size() - 1);
  while (!held_.ends_with(closing_.substr(0, unsure))) --unsure;
  pieces.reasoning.append(held_, 0, held_.size() - unsure);
  held_.erase(0, held_.size() - unsure);
  return false;
}

ThinkingSplitter::Pieces ThinkingSplitter::finish() {
  has_ended_ = true;
  Pieces pieces = take({});
  (is_inside() ? pieces.reasoning : pieces.text) += std::exchange(held_, {});
  return pieces;
}

std::string_view LoneTagFinder::take(std::string_view more) {
  text_ += more;
  const std::size_t from = passed_;
  while (passed_ < text_.size() && (passed_ != line_ || !stops_at_tag())) {
    passed_ = std::min(text_.find('\n', passed_), text_.size() - 1) + 1;
    if (text_[passed_ - 1] == '\n') note_line(passed().substr(std::exchange(line_, passed_)));
  }
  return passed().substr(from);
}

bool LoneTagFinder::ends_with_tag() const { return !is_found() && held().starts_with(lone_tag); }

bool LoneTagFinder::stops_at_tag() {
  if (!fence_.empty() || has_opening_ || follows_colon_) return false;
  if (!held().starts_with(lone_tag)) return lone_tag.starts_with(held());
  const std::string_view after = held().substr(lone_tag.size(), most_leading_spaces);
  const std::size_t word = after.find_first_not_of(" \t\r\n");
  if (word == std::string_view::npos) return after.size() < most_leading_spaces;
  if (after.find('\n') > word) return false;
  answer_ = passed_ + lone_tag.size() + after.rfind('\n', word) + 1;
  return true;
}

void LoneTagFinder::note_line(std::string_view line) {
  if (!is_blank(line)) follows_colon_ = trimmed(line).ends_with(':') || trimmed(line).ends_with("：");
  has_opening_ = has_opening_ || line.find("<think>") != std::string_view::npos;
  for (std::size_t at = line.find_first_of("`~"); at != std::string_view::npos; at = line.find_first_of("`~", at)) {
    const std::string_view run = line.substr(at, line.find_first_not_of(line[at], at) - at);
    if (fence_.empty() ? run.size() >= 3 : run.starts_with(fence_)) fence_ = fence_.empty() ? run : "";
    at += run.size();
  }
}

void separate_thinking(Reply& reply) {
  const auto part = std::ranges::find_if(reply.parts, is_text);
  if (part == reply.parts.end()) return;
  const std::string& text = part->as<Text>()->text;
  const auto opens = [start = trimmed(text)](const auto& tags) { return start.starts_with(tags.first); };
  if (std::ranges::none_of(service_words().thinking_tags, opens)) return;

  ThinkingSplitter splitter;
  ThinkingSplitter::Pieces pieces = splitter.take(text);
  const ThinkingSplitter::Pieces rest = splitter.finish();
  pieces.reasoning += rest.reasoning;
  pieces.text += rest.text;
  // A whole answer that goes on in the line of a tag, and never closes it, is about that tag.
  const bool is_mention = splitter.is_inside() && reply.stop == Stop::end && std::next(part) == reply.parts.end() &&
                          !pieces.reasoning.starts_with('\n');
  if (splitter.has_opened() && !is_mention) split_part(reply, part, pieces.reasoning, pieces.text);
}

bool separate_unopened_thinking(Reply& reply) {
  const auto part = reply.parts.begin();
  if (reply.parts.empty() || !is_text(*part) || part->as<Text>()->text.find(lone_tag) == std::string::npos)
    return false;
  LoneTagFinder finder;
  const std::string_view reasoning = finder.take(part->as<Text>()->text);
  // A whole answer that ends with the tag is about it.
  const bool goes_on = reply.parts.size() > 1 || reply.stop == Stop::length;
  if (!finder.is_found() && !(finder.ends_with_tag() && goes_on)) return false;
  split_part(reply, part, reasoning, finder.answer());
  return true;
}

}  // namespace confab
