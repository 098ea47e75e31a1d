#include "log/search/intent.hpp"

#include <algorithm>
#include <confab/text.hpp>
#include <initializer_list>
#include <set>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/quick.hpp"
#include "log/search/english.hpp"
#include "log/search/languages.hpp"
#include "log/search/query.hpp"
#include "log/search/wording.hpp"
#include "log/search/words.hpp"

namespace confab {
namespace {

/// Whoever pastes a long text says what they want before it or after it.
constexpr std::size_t bytes_at_each_end = 400;
constexpr std::size_t context_bytes = 200;
/// With more words of its own, a question stands by itself.
constexpr std::size_t most_words_of_follow_up = 2;

std::string ends_of(std::string_view text) {
  if (text.size() <= 2 * bytes_at_each_end) return std::string(text);
  const std::string_view tail = text.substr(shorten(text, text.size() - bytes_at_each_end).size());
  return std::string(shorten(text, bytes_at_each_end)).append("\n").append(tail);
}

std::vector<std::string> words_in_order(std::string_view text) {
  std::vector<std::string> words;
  split_words(text, TextKind::query, [&words](const Word& word) {
    words.emplace_back(word.folded);
    return true;
  });
  return words;
}

bool has_pair(std::span<const std::string> words, std::initializer_list<std::string_view> firsts,
              std::initializer_list<std::string_view> seconds) {
  return std::ranges::adjacent_find(words, [&](const std::string& first, const std::string& second) {
           return std::ranges::count(firsts, first) > 0 && std::ranges::count(seconds, second) > 0;
         }) != words.end();
}

/// How many words of `text` say what it is about.
std::size_t subjects_in(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(telling_words_of(text), [](const std::string& word) {
    return !is_pleasantry(word) && !is_light_word(word) && !calls_to_mind(word);
  }));
}

/// "How are you?" has the form of a follow-up, and "thanks for your help" that of a remark.
bool is_small_talk(std::string_view text) {
  const std::vector<std::string> words = words_in_order(text);
  if (std::ranges::all_of(words, is_pleasantry)) return true;
  constexpr std::size_t words_of_thanks = 5;
  const bool thanks = words.front() == "thanks" || words.front() == "thank" || words.front() == "thx";
  if (thanks && words.size() <= words_of_thanks && subjects_in(text) <= 1 && text.find('?') == std::string_view::npos)
    return true;
  if (words.size() <= 3 && (has_pair(words, {"see"}, {"you"}) || has_pair(words, {"good"}, {"luck"}))) return true;
  const bool asks_after = has_pair(words, {"how"}, {"are", "s", "have"}) || has_pair(words, {"s", "whats"}, {"up"}) ||
                          has_pair(words, {"wie"}, {"geht", "gehts"}) || has_pair(words, {"ca"}, {"va"}) ||
                          has_pair(words, {"como", "que"}, {"estas", "tal"}) || has_pair(words, {"как"}, {"дела"});
  return asks_after && (subjects_in(text) == 0 || words.size() <= 2 || has_pair(words, {"geht"}, {"s", "es"}));
}

/// "Remind me to buy milk" and "remember that I am vegan" look ahead.
bool asks_to_recall(std::span<const std::string> words) {
  if (has_pair(words, {"did"}, {"i", "we"}) || has_pair(words, {"tell", "show"}, {"me"}) ||
      has_pair(words, {"i", "you", "we"},
               {"told", "mentioned", "said", "discussed", "talked", "recommended", "suggested"}))
    return true;
  const bool looks_ahead = has_pair(words, {"me", "forget", "remember"}, {"to"}) ||
                           (words.front() == "remember" && has_pair(words, {"remember"}, {"that", "this", "i", "my"}));
  return !looks_ahead && std::ranges::any_of(words, calls_to_mind);
}

bool asks(const Sentence& sentence, std::span<const std::string> words) {
  if (sentence.has_question_mark || std::ranges::any_of(words, makes_question)) return true;
  const auto first = std::ranges::find_if(
      words, [](const std::string& word) { return !is_pleasantry(word) && !opens_follow_up(word) && word != "so"; });
  // "What a day!" and "When I was small, we had a dog." do not.
  const bool is_closed = sentence.text.find_last_of("!.") != std::string_view::npos;
  return !is_closed && first != words.end() && opens_question(*first);
}

/// "Suggest a gift for my wife" needs the past as much as "what does my wife like?".
bool requests(std::span<const std::string> words) {
  static const std::set<std::string_view> orders{"book",      "choose",  "describe",  "draft",     "find",
                                                 "give",      "list",    "order",     "pick",      "plan",
                                                 "recommend", "suggest", "summarise", "summarize", "write"};
  const auto first =
      std::ranges::find_if_not(words, [](const std::string& word) { return is_pleasantry(word) || word == "please"; });
  return first != words.end() && orders.contains(*first);
}

/// The sentences of a message that want an answer.
struct Asking {
  explicit Asking(std::string_view message) {
    for (const Sentence& sentence : sentences_of(message)) {
      const std::vector<std::string> words = words_in_order(sentence.text);
      if (words.empty() || is_small_talk(sentence.text)) continue;
      const bool recalls = asks_to_recall(words);
      if (!recalls && !asks(sentence, words) && !requests(words)) continue;
      recalls_outright = recalls_outright || recalls || has_pair(words, {"my"}, {"name"});
      text += sentence.text;
      is_of_past = is_of_past || recalls || std::ranges::any_of(words, is_first_person);
      is_of_listener = is_of_listener || std::ranges::count(words, "you") + std::ranges::count(words, "your") > 0;
      leans = leans || opens_follow_up(words.front()) || std::ranges::any_of(words, points_back) ||
              has_pair(words, {"what", "how"}, {"about"});
    }
    subjects = subjects_in(text);
    leans = (subjects == 0 && telling_words_of(text).empty()) || (leans && subjects <= most_words_of_follow_up);
  }

  std::string text;
  std::size_t subjects = 0;
  bool is_of_past = false;
  bool recalls_outright = false;
  bool is_of_listener = false;
  /// It makes sense only with what came before.
  bool leans = false;
};

/// The latest messages, back to the last one of the user's that names a subject.
std::string context_in(std::span<const Message> earlier) {
  std::string context;
  bool has_reply = false;
  for (const Message& message : earlier) {
    const std::string text(shorten(TextOf(message).view(), context_bytes));
    const bool is_reply = message.role() != Role::user;
    if (subjects_in(text) == 0 || (is_reply && std::exchange(has_reply, true))) continue;
    context.insert(0, text + "\n");
    if (const Asking asking(text); !is_reply && (asking.text.empty() || !asking.leans)) break;
  }
  return context;
}

}  // namespace

Intent intent_of(const Cue& cue) {
  std::string message = ends_of(cue.message);
  const std::size_t subjects = subjects_in(message);
  Asking asking(message);
  if (asking.text.empty()) {
    if (subjects == 0 || is_small_talk(message)) return {};
    return {Intent::Kind::remark, std::move(message)};
  }
  const bool is_all = asking.subjects == subjects;
  if (is_all && asking.leans) {
    std::string context = context_in(cue.earlier);
    if (context.empty() && subjects == 0 && !asking.is_of_past) return {};
    return {Intent::Kind::question, std::move(asking.text), std::move(context)};
  }
  // As in "can you help me?".
  if (subjects == 0 && asking.is_of_listener && !asking.recalls_outright) return {};
  if (is_all) return {Intent::Kind::question, std::move(asking.text)};
  // After news, "and you?" or "isn't it?" only keeps the talk going.
  if (!asking.is_of_past && (asking.is_of_listener || asking.leans)) return {Intent::Kind::remark, std::move(message)};
  if (asking.leans || asking.subjects == 0) return {Intent::Kind::question, std::move(message)};
  return {.kind = Intent::Kind::question, .text = std::move(asking.text), .message = std::move(message)};
}

}  // namespace confab
