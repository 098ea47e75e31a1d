#include "models/embeddings/splitting.hpp"

#include <algorithm>
#include <confab/error.hpp>
#include <confab/text.hpp>
#include <iterator>
#include <optional>
#include <utility>

namespace confab {
namespace {

/// A text this short is not refused for its length.
constexpr std::size_t least_text_bytes = 64;

/// Nothing if the vectors were added. Throws a failure that cannot be about the texts.
Task<std::optional<Errc>> try_texts(std::vector<std::string> texts, const Splitter::Send& send,
                                    std::vector<Embedding>& vectors) {
  try {
    std::ranges::move(co_await send(std::move(texts)), std::back_inserter(vectors));
  } catch (const Error& error) {
    const Errc code = error.code();
    const bool may_be_about_texts = code == Errc::context_overflow || code == Errc::request_refused ||
                                    code == Errc::bad_response || (code == Errc::unavailable && !error.retry_after());
    if (!may_be_about_texts) throw;
    co_return code;
  }
  co_return std::nullopt;
}

Task<> require_working(const Splitter::Send& send) { co_await send({"hello"}); }

bool is_refusal(Errc code) { return code == Errc::context_overflow || code == Errc::request_refused; }

}  // namespace

Task<std::vector<Embedding>> Splitter::embed(std::span<const std::string> texts, const Send& send) {
  std::vector<Embedding> vectors;
  while (vectors.size() < texts.size()) {
    const std::span rest = texts.subspan(vectors.size());
    co_await embed_batch(rest.first(std::min(rest.size(), most_texts_)), send, vectors);
  }
  co_return vectors;
}

Task<bool> Splitter::embed_batch(std::span<const std::string> texts, const Send& send,
                                 std::vector<Embedding>& vectors) {
  if (texts.size() == 1) co_return co_await embed_one(texts.front(), send, vectors);
  const std::optional<Errc> failure = co_await try_texts({texts.begin(), texts.end()}, send, vectors);
  if (!failure) co_return true;
  if (*failure != Errc::context_overflow) co_await require_working(send);
  const std::size_t half = (texts.size() + 1) / 2;
  const bool took_first = co_await embed_batch(texts.first(half), send, vectors);
  const bool took_second = co_await embed_batch(texts.subspan(half), send, vectors);
  if (took_first && took_second && is_refusal(*failure)) most_texts_ = std::min(most_texts_, half);
  co_return false;
}

Task<bool> Splitter::embed_one(std::string text, const Send& send, std::vector<Embedding>& vectors) {
  // A service that merely stumbles must not cost a text its end, or its vector.
  int stumbles_left = 2;
  for (bool is_first = true;; is_first = false) {
    const std::optional<Errc> failure = co_await try_texts({text}, send, vectors);
    if (!failure) co_return is_first;
    const bool is_shortest = text.size() <= least_text_bytes;
    if (*failure != Errc::context_overflow || is_shortest) co_await require_working(send);
    if (!is_refusal(*failure) && stumbles_left-- > 0) continue;
    if (is_shortest) break;
    text.resize(shorten(text, text.size() / 2).size());
  }
  vectors.emplace_back();
  co_return false;
}

}  // namespace confab
