#pragma once

#include <confab/model.hpp>
#include <string>
#include <string_view>

/// Servers with no parser for their model's reasoning send it as the start of the text, between tags or up to a
/// lone closing one. A tag anywhere else is part of the answer, and so is a pair that stands within a sentence.
namespace confab {

/// Tells such reasoning from the answer as the text streams, however it is cut. Does no I/O.
class ThinkingSplitter {
 public:
  struct Pieces {
    std::string reasoning;
    std::string text;
  };

  /// What is now sure. The start of what may be a tag is held back.
  Pieces take(std::string_view more);
  /// At the text's end: what was held back.
  Pieces finish();

  /// From here on, all text is the answer.
  [[nodiscard]] bool is_answering() const { return is_answering_; }
  [[nodiscard]] bool has_opened() const { return has_opened_; }
  [[nodiscard]] bool is_inside() const { return !closing_.empty(); }

 private:
  /// Each returns whether it has changed what is looked for next.
  bool seek_opening(Pieces& pieces);
  bool seek_closing(Pieces& pieces);

  std::string held_;
  /// The tag that ends the present block.
  std::string_view closing_;
  bool has_opened_ = false;
  bool has_ended_ = false;
  bool is_answering_ = false;
};

/// For a model whose chat template opens the block, so that only `</think>` arrives. That counts on a line of its own,
/// unless it is in a code fence, or follows an opening tag or a colon. Does no I/O.
class LoneTagFinder {
 public:
  /// The text that is now sure not to be the tag, up to it. Not to be called once that is found.
  std::string_view take(std::string_view more);

  /// Only once some of the answer has come.
  [[nodiscard]] bool is_found() const { return answer_ != 0; }
  /// The text ends with the tag, so far.
  [[nodiscard]] bool ends_with_tag() const;
  /// All that `take` has returned, and what it holds back.
  [[nodiscard]] std::string_view passed() const { return std::string_view(text_).substr(0, passed_); }
  [[nodiscard]] std::string_view held() const { return std::string_view(text_).substr(passed_); }
  [[nodiscard]] std::string_view answer() const { return is_found() ? std::string_view(text_).substr(answer_) : ""; }

 private:
  /// Whether the line that begins at `passed_` is the tag or may become it.
  bool stops_at_tag();
  void note_line(std::string_view line);

  std::string text_;
  std::size_t line_ = 0;
  std::size_t passed_ = 0;
  std::size_t answer_ = 0;
  /// What opened the present code fence.
  std::string fence_;
  bool has_opening_ = false;
  bool follows_colon_ = false;
};

/// Makes the reasoning at the start of the reply's text a part of its own, which no model is sent.
void separate_thinking(Reply& reply);
/// The same for reasoning that a lone tag ends. Returns whether there was such a tag.
bool separate_unopened_thinking(Reply& reply);

}  // namespace confab
