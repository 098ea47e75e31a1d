#pragma once

#include <confab/hooks.hpp>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "config/embeddings.hpp"

namespace confab {

class Endpoint;

struct Embedded {
  /// One for each text, in their order, all of one size and of length 1.
  std::vector<Embedding> vectors;
  /// Nothing if the service reported none.
  std::optional<Usage> usage;
};

/// Speaks to an OpenAI-compatible `/embeddings`.
class EmbeddingClient {
 public:
  static constexpr std::size_t max_size = 16'384;

  /// `options` are a file's `embeddings`. Throws `invalid_config`.
  EmbeddingClient(Environment& environment, const Options& options);
  ~EmbeddingClient();

  [[nodiscard]] const EmbeddingModel& model() const { return model_; }
  /// That of the first answer; 0 before it.
  [[nodiscard]] std::size_t size() const { return size_; }

  /// Makes one request. Throws `context_overflow` if it is refused as too long, and `bad_response` for an answer that
  /// lacks a sound vector for a text, or whose vectors have another size than before.
  Task<Embedded> embed(const std::vector<std::string>& texts, EmbedAs kind, TraceContext trace = {});

 private:
  Environment& environment_;
  EmbeddingModel model_;
  std::unique_ptr<Endpoint> endpoint_;
  std::string extra_fields_;
  std::size_t size_ = 0;
};

}  // namespace confab
