#include "postgres/scopes.hpp"

#include <openssl/sha.h>

#include <algorithm>
#include <array>

#include "common/keys.hpp"

namespace confab::stores::postgres {

std::string id_of(const Scope& scope) {
  constexpr std::size_t id_bytes = 16;
  const std::string name = scope_prefix(scope);
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  SHA256(reinterpret_cast<const unsigned char*>(name.data()), name.size(), digest.data());
  return {digest.begin(), digest.begin() + id_bytes};
}

Array ids_of(const std::vector<Scope>& scopes) {
  Array ids(Array::Of::uuid);
  for (const Scope& scope : scopes) ids.add(id_of(scope));
  return ids;
}

std::vector<Parameter> scope_range(const Scope& within, const std::optional<Scope>& after, std::size_t limit) {
  // No UTF-8 holds this byte.
  const auto or_highest = [](const std::string& part) { return part.empty() ? std::string("\xff") : part; };
  const Scope from =
      after ? std::max(within, Scope{after->bot, after->owner, just_after(after->conversation)}) : within;
  return {within.bot,
          from.owner,
          from.conversation,
          or_highest(within.owner),
          or_highest(within.conversation),
          row_limit(from.bot == within.bot ? limit : 0)};
}

Scope scope_in(const Rows& rows, int row) { return {rows.bytes(row, 0), rows.bytes(row, 1), rows.bytes(row, 2)}; }

Task<std::vector<Scope>> list_scopes(Pool& pool, const Scope& within, const std::optional<Scope>& after,
                                     std::size_t limit, bool even_empty) {
  Query query{R"(
      SELECT bot, owner, conversation FROM scopes
      WHERE bot = $1 AND (owner, conversation) BETWEEN ($2, $3) AND ($4, $5)
        AND ($7 OR revision > 0 OR (SELECT true FROM state WHERE scope = id LIMIT 1))
      ORDER BY owner, conversation LIMIT $6)",
              scope_range(within, after, limit)};
  query.parameters.emplace_back(std::uint64_t{even_empty});
  const Rows rows = co_await pool.run(std::move(query));
  std::vector<Scope> scopes;
  scopes.reserve(rows.size());
  for (int row = 0; row < rows.size(); ++row) scopes.push_back(scope_in(rows, row));
  co_return scopes;
}

}  // namespace confab::stores::postgres
