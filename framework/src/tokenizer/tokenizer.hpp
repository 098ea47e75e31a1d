#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "tokenizer/rank_file.hpp"

namespace confab {

/// Counts tokens as tiktoken does, in time that is linear in the text. Like a bot, it belongs to one thread.
class Tokenizer {
 public:
  explicit Tokenizer(bpe::RankFile file);

  /// The same for the same ranks, whatever their file is called.
  [[nodiscard]] const std::string& name() const { return file_.name; }
  /// Whether it is `o200k_base` or `cl100k_base`. For other ranks, how text is cut into words is a guess.
  [[nodiscard]] bool is_exact() const { return file_.is_known; }

  /// Special tokens such as `<|endoftext|>` are plain text, as in a message. Invalid UTF-8 counts as U+FFFD.
  [[nodiscard]] std::int64_t count(std::string_view text) const;
  /// As `count`, and remembered, for what every request repeats.
  [[nodiscard]] std::int64_t count_recurring(std::string_view text) const;

 private:
  bpe::RankFile file_;
  bpe::Splitter splitter_;
  mutable std::map<std::string, std::int64_t, std::less<>> remembered_;
  mutable std::size_t remembered_bytes_ = 0;
};

}  // namespace confab
