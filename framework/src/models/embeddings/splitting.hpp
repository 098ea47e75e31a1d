#pragma once

#include <confab/hooks.hpp>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace confab {

/// Gets texts past a service that refuses some requests for what is in them, so that no text holds up another.
class Splitter {
 public:
  /// Makes one request.
  using Send = std::function<Task<std::vector<Embedding>>(std::vector<std::string> texts)>;

  /// One vector for each text. A batch that is refused is split, and a text is shortened; one that the service will not
  /// take even so gets an empty vector. Throws if the service fails on a harmless word too.
  Task<std::vector<Embedding>> embed(std::span<const std::string> texts, const Send& send);

 private:
  /// These return whether the first request was taken.
  Task<bool> embed_batch(std::span<const std::string> texts, const Send& send, std::vector<Embedding>& vectors);
  static Task<bool> embed_one(std::string text, const Send& send, std::vector<Embedding>& vectors);

  /// In one request. It falls when a batch is refused whose halves are not.
  std::size_t most_texts_ = 128;
};

}  // namespace confab
