#pragma once

#include <confab/store.hpp>
#include <optional>
#include <string>
#include <vector>

#include "postgres/pool.hpp"

namespace confab::stores::postgres {

/// The 16 bytes by which every table knows a scope.
std::string id_of(const Scope& scope);
Array ids_of(const std::vector<Scope>& scopes);

/// The parameters of `bot = $1 AND (owner, conversation) BETWEEN ($2, $3) AND ($4, $5)`, and a limit as `$6`.
std::vector<Parameter> scope_range(const Scope& within, const std::optional<Scope>& after, std::size_t limit);
/// The scope that the first three columns name.
Scope scope_in(const Rows& rows, int row);

/// As `Store::list`. With `even_empty`, also the scopes of which only the name is left.
Task<std::vector<Scope>> list_scopes(Pool& pool, const Scope& within, const std::optional<Scope>& after,
                                     std::size_t limit, bool even_empty);

/// A transaction locks each scope that it touches, and the server has room for 64 locks a connection.
constexpr std::size_t scopes_per_transaction = 32;

}  // namespace confab::stores::postgres
