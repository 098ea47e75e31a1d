#pragma once

#include <confab/text.hpp>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace confab::web {

/// Keeps the TeX in a text from Markdown, which would take its backslashes, stars and underscores for its own.
class Formulas {
 public:
  /// Whether the text has any of the marks that begin a formula.
  static bool may_be_in(std::string_view markdown);

  /// Gives `markdown` with a stand-in for each `$…$`, `$$…$$`, `\(…\)` and `\[…\]` that is no price, variable or
  /// escape. `is_code` tells of each line, from 0, whether it is in a block of code.
  std::string take_out(std::string_view markdown, const std::vector<bool>& is_code);
  /// In the tree that was parsed from that, makes each stand-in a node `math`, or in code the text that it was.
  void put_back(Json& children) const;

 private:
  struct Formula {
    std::string written;
    std::string tex;
    bool is_display = false;
  };

  void take_from_prose(std::string_view prose, std::string& rest);
  [[nodiscard]] Json split(std::string_view text) const;
  [[nodiscard]] std::string as_written(std::string_view text) const;
  /// Removes the text up to and including the next stand-in. Null, with all the text, if there is none.
  const Formula* next_in(std::string_view& text, std::string& before) const;

  std::vector<Formula> formulas_;
};

}  // namespace confab::web
