#pragma once

#include <set>
#include <span>
#include <string>
#include <string_view>

/// The small words of the most written languages. Each function takes folded words. english.hpp knows more of one.
namespace confab {

/// Those of `words` that only hold a sentence together, in the language that has the most of them.
std::set<std::string> function_words_among(std::span<const std::string> words);

/// As "thanks", "hallo" and "ありがとう" are, and any emoji.
bool is_pleasantry(std::string_view word);

/// Whether a sentence that starts with it asks, even without its mark.
bool opens_question(std::string_view word);

/// Whether it makes a question wherever it stands, as "什么" does.
bool makes_question(std::string_view word);

/// As in "remind me".
bool calls_to_mind(std::string_view word);

/// Whether it stands for something that was just said, as "that" and "she" do.
bool points_back(std::string_view word);

/// Whether a question that starts with it goes on from the last, as with "and".
bool opens_follow_up(std::string_view word);

/// As "I", "my" and "our" are.
bool is_first_person(std::string_view word);

}  // namespace confab
