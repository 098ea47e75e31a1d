#include "bot/service/history.hpp"

#include <fmt/format.h>

#include "base/strings.hpp"
#include "log/vectors/memory.hpp"
#include "log/vectors/pieces.hpp"
#include "models/embeddings/client.hpp"
#include "models/embeddings/splitting.hpp"

namespace confab {
namespace {

/// A person at a terminal can wait for a model to be loaded, as a turn cannot.
constexpr Duration least_patience_for_query = std::chrono::seconds(10);

Task<Embedding> embed_query(Environment& environment, EmbeddingClient& client, std::string_view query) {
  const std::vector<std::string> texts{std::string(shorten(trimmed(query), max_piece_bytes))};
  const Splitter::Send send = [&client](std::vector<std::string> sent) -> Task<std::vector<Embedding>> {
    co_return (co_await client.embed(sent, EmbedAs::query)).vectors;
  };
  Splitter splitter;
  Embedding vector;
  const auto ask = [&]() -> Task<> { vector = (co_await splitter.embed(texts, send)).front(); };
  if (!co_await within(environment, std::max(client.model().timeout, least_patience_for_query), ask))
    throw Error(Errc::timeout, "the embedding service gave no answer in time");
  if (vector.empty()) throw Error(Errc::request_refused, "the embedding service refuses the query");
  co_return vector;
}

}  // namespace

Task<std::optional<Nearness>> History::nearness(const std::vector<Scope>& scopes, const std::string& query) const {
  std::optional<Nearness> found;
  std::optional<VectorMemory> memory;
  const auto compare = [&](const Options& options) -> Task<> {
    if (!options.has("url")) throw Error(Errc::invalid_config, "a variable under `embeddings` is not set");
    EmbeddingClient client(environment_, options);
    memory.emplace(environment_, store_, client.model().space);
    const VectorMemory::Reach reach = co_await memory->reach(scopes, std::nullopt, std::nullopt);
    if (!reach.runs.empty()) found = co_await memory->compare(reach, co_await embed_query(environment_, client, query));
    if (!found) throw Error(Errc::not_found, "no message there has a vector of this model; `confab index` makes them");
  };
  if (!config_.embeddings) co_return found;
  const std::optional<Error> failure = co_await attempt(compare(*config_.embeddings));
  if (memory) co_await memory->close();
  if (failure) environment_.log(LogLevel::warning, fmt::format("searched by words alone: {}", failure->what()));
  co_return found;
}

}  // namespace confab
