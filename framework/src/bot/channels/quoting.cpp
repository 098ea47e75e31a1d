#include "bot/channels/quoting.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/strings.hpp"
#include "bot/channels/errand.hpp"

namespace confab::channels {
namespace {

/// In a group most messages reply to the bot, whose words the conversation holds already.
constexpr std::size_t max_own_reply_bytes = 2 * limits::kib;

std::string introduction_of(const QuotedMessage& quotation) {
  std::string whose;
  if (quotation.is_from_bot) {
    whose = " from you";
  } else if (!quotation.author.empty()) {
    whose = " from " + dump_json(shorten(valid_utf8(quotation.author), 100));
  }
  if (quotation.kind == QuotedMessage::Kind::forward) return fmt::format("[Forwarded message{}:]", whose);
  return fmt::format("[In reply to this {}{}:]",
                     quotation.kind == QuotedMessage::Kind::excerpt ? "part of a message" : "message", whose);
}

std::string quoted_lines_of(const QuotedMessage& quotation) {
  std::string text(trimmed(valid_utf8(quotation.text)));
  if (quotation.is_from_bot && quotation.kind == QuotedMessage::Kind::reply) text = excerpt(text, max_own_reply_bytes);
  std::vector<std::string> lines;
  if (!quotation.images.empty()) lines.emplace_back("[See the image.]");
  for (const RemoteFile& file : quotation.files)
    lines.push_back(fmt::format("[See the file {}.]", dump_json(file.name)));
  if (!text.empty()) lines.push_back(std::move(text));
  text = fmt::to_string(fmt::join(lines, "\n"));
  for (const char* line_end : {"\r\n", "\r", "\v", "\f", "\u0085", "\u2028", "\u2029"})
    boost::algorithm::replace_all(text, line_end, "\n");
  boost::algorithm::replace_all(text, "\n", "\n> ");
  return "> " + text;
}

}  // namespace

void fold_quotations(Incoming& message) {
  const std::vector<QuotedMessage> quotations = std::exchange(message.quotations, {});
  if (quotations.empty() || (!has_files(message) && is_command_line(message.text))) return;
  std::vector<std::string> paragraphs;
  std::vector<std::string> images;
  std::vector<RemoteFile> files;
  for (const QuotedMessage& quotation : quotations) {
    if (is_blank(quotation.text) && !has_files(quotation)) continue;
    paragraphs.push_back(fmt::format("{}\n{}", introduction_of(quotation), quoted_lines_of(quotation)));
    images.insert(images.end(), quotation.images.begin(), quotation.images.end());
    files.insert(files.end(), quotation.files.begin(), quotation.files.end());
  }
  if (!is_blank(message.text)) paragraphs.push_back(std::move(message.text));
  message.text = fmt::to_string(fmt::join(paragraphs, "\n\n"));
  message.images.insert(message.images.begin(), images.begin(), images.end());
  message.files.insert(message.files.begin(), files.begin(), files.end());
}

}  // namespace confab::channels
