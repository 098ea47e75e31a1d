#pragma once

#include <confab/model.hpp>
#include <confab/options.hpp>
#include <string>

namespace confab {

Option describe_embeddings();

/// What a file's `embeddings` says of the model, as opposed to the way to reach it.
struct EmbeddingModel {
  explicit EmbeddingModel(const Options& options);

  /// As guards and bills see it: named by its id, and with no output.
  Model model;
  std::string query_prefix;
  std::string passage_prefix;
  /// How long a turn waits for its query.
  Duration timeout;
  /// A digest of all that shapes a passage's vector. Vectors of two spaces cannot be compared.
  std::string space;
};

}  // namespace confab
