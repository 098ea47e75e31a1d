#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

struct pcre2_real_code_8;

namespace confab::bpe {

/// How an encoding cuts text into words, which no token spans.
enum class Splitting : std::uint8_t { cl100k, o200k };

class Splitter {
 public:
  explicit Splitter(Splitting splitting);

  /// Gives `take` each word of `text`, which must be valid UTF-8. Together they are the whole text.
  void split(std::string_view text, const std::function<void(std::string_view)>& take) const;

 private:
  std::shared_ptr<const pcre2_real_code_8> pattern_;
};

}  // namespace confab::bpe
