#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "tokenizer/splitter.hpp"
#include "tokenizer/vocabulary.hpp"

namespace confab::bpe {

/// What a `.tiktoken` file holds: on each line a token in base64, a space, and its rank, which rises.
struct RankFile {
  Vocabulary vocabulary;
  /// The format does not say. It is that of the encoding which the file starts as, else that of `cl100k_base`.
  Splitting splitting = Splitting::cl100k;
  /// `o200k_base` or `cl100k_base`; for any other content, a digest of it.
  std::string name;
  bool is_known = false;
};

/// Both throw `invalid_config`, with the fault and the way out but without the file's name.
RankFile parse_rank_file(std::string_view content);
RankFile read_rank_file(const std::filesystem::path& file);

}  // namespace confab::bpe
