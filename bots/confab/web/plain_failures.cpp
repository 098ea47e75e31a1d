#include "web/plain_failures.hpp"

namespace confab::web {
namespace {

bool runs_the_bot(const History& bot) {
  return bot.caller().is_admin(bot.config()) || bot.caller().is_operator(bot.config());
}

/// Null where the error's own text is written for whoever sent the message.
const char* plain_words(Errc code) {
  switch (code) {
    case Errc::refused:
    case Errc::invalid_input:
    case Errc::too_large:
    case Errc::already_exists:
    case Errc::id_conflict:
    case Errc::cancelled:
      return nullptr;
    case Errc::network:
    case Errc::timeout:
    case Errc::unavailable:
    case Errc::stream_broken:
      return "the model could not be reached; try again in a moment";
    case Errc::rate_limited:
      return "the model has too much to do just now; try again in a moment";
    case Errc::empty_reply:
    case Errc::invalid_output:
      return "the model gave no usable answer; try again, or reword the message";
    case Errc::request_refused:
      return "the model refused this message; reword it, or send it without its files";
    case Errc::context_overflow:
      return "this is more than the model can read; send less, or begin a new conversation";
    case Errc::too_many_steps:
      return "the bot took too many steps; ask for one thing at a time";
    case Errc::unauthorized:
    case Errc::quota_exceeded:
    case Errc::not_found:
    case Errc::tls:
    case Errc::invalid_config:
      return "the bot cannot use its model; tell whoever runs this bot";
    default:
      return "something went wrong in the bot; try again, or tell whoever runs this bot";
  }
}

}  // namespace

Error failure_for(const History& bot, const Error& error) {
  const char* words = runs_the_bot(bot) ? nullptr : plain_words(error.code());
  return words != nullptr ? error.with_message(words) : error;
}

Error refusal_for(const History& bot, const Error& error) {
  return error.code() == Errc::not_found ? error : failure_for(bot, error);
}

std::optional<std::string> notice_for(const History& bot, std::string_view notice) {
  if (runs_the_bot(bot)) return std::string(notice);
  // What the model was not shown, which is a notice too, comes again when the turn ends.
  const bool is_retry = notice.starts_with("trying ") || notice.find(" takes over, since ") != std::string_view::npos;
  return is_retry ? std::optional<std::string>("The model did not answer, so the bot is trying again.") : std::nullopt;
}

}  // namespace confab::web
